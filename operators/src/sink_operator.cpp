#include "sink_operator.hpp"

#include "state/src/snapshot.hpp"

namespace weir::detail {

SinkOperator::SinkOperator(OperatorContext& context, std::unique_ptr<AnySink> sink)
    : Operator{context},
      sink_{std::move(sink)},
      prepared_{context.state.list<PreparedTransaction>(std::string{prepared_list_name}, Redistribution::all)} {
  if (extension_ != nullptr) extension_->declare_state(context.state);
}

void SinkOperator::start() {
  std::ranges::stable_sort(prepared_, {}, [](const auto& entry) { return entry.first; });
  std::vector<std::string> transactions;
  transactions.reserve(prepared_.size());
  for (auto& [id, transaction] : prepared_) transactions.push_back(std::move(transaction));
  prepared_.clear();
  sink_->open(instance_);
  if (context_.instance == 0) sink_->recover(transactions);
}

std::size_t SinkOperator::process(std::size_t, Batch& batch, std::size_t from, std::size_t to) {
  context_.metrics.records.out += to - from;
  sink_->write_batch(batch, from, to);
  written_ = true;
  return to;
}

bool SinkOperator::fire(std::size_t) {
  if (extension_ != nullptr) extension_->watermark_rose(context_.watermark);
  return true;
}

void SinkOperator::tick(std::size_t) {
  if (extension_ != nullptr) extension_->tick();
}

void SinkOperator::flush() {
  if (!written_) return;
  written_ = false;
  sink_->flush();
}

bool SinkOperator::finish(std::size_t) {
  flush();
  if (extension_ != nullptr) extension_->finish();
  return true;
}

void SinkOperator::before_snapshot(CheckpointId id) {
  const auto rejected = context_.metrics.records.rejected;
  if (auto transaction = sink_->prepare(id); !transaction.empty()) prepared_.emplace_back(id, std::move(transaction));
  if (context_.ending && context_.metrics.records.rejected > rejected)
    throw Error{"the sink called reject() in prepare(), after its output had ended. Call it in write() or flush()."};
}

void SinkOperator::commit(CheckpointId id) {
  while (!prepared_.empty() && prepared_.front().first <= id) {
    sink_->commit(prepared_.front().second);
    prepared_.erase(prepared_.begin());
  }
}

}  // namespace weir::detail
