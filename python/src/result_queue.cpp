#include "result_queue.hpp"

namespace weir::detail::python {

class ResultQueue::QueueSink final : public AnySink {
public:
  explicit QueueSink(std::shared_ptr<ResultQueue> queue) : queue_{std::move(queue)} {}

  std::string built_in_kind() const override { return "a result in Python"; }
  void open(InstanceContext& context) override { cancelled_ = &context.internals().cancelled; }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    constexpr std::size_t enough_rows = 1024;
    if (from == 0 && to == batch.size() && to >= enough_rows) return share(as_columns(batch));
    if (!gathered_) gathered_ = std::make_shared<ColumnBatch>(queue_->schema());
    gathered_->copy_from(batch, from, to);
    if (gathered_->size() >= enough_rows) flush();
  }

  void flush() override {
    if (gathered_) queue_->put(std::exchange(gathered_, nullptr), *cancelled_);
  }

private:
  /// Without a copy of the values.
  void share(ColumnBatch& rows) {
    flush();
    gathered_ = std::make_shared<ColumnBatch>(queue_->schema());
    for (std::size_t i = 0; i < rows.columns().size(); ++i) gathered_->column(i) = rows.column(i).share();
    gathered_->finish_rows(rows.size());
    std::ranges::copy(rows.kinds(), gathered_->kinds().begin());
    flush();
  }

  std::shared_ptr<ResultQueue> queue_;
  const std::atomic<bool>* cancelled_ = nullptr;
  std::shared_ptr<ColumnBatch> gathered_;
};

std::unique_ptr<AnySink> ResultQueue::make_sink() { return std::make_unique<QueueSink>(shared_from_this()); }

void ResultQueue::put(std::shared_ptr<ColumnBatch> rows, const std::atomic<bool>& cancelled) {
  constexpr std::size_t most_batches = 8;
  constexpr Duration look_interval{20};
  std::unique_lock lock{mutex_};
  while (batches_.size() >= most_batches && !closed_ && !cancelled) changed_.wait_for(lock, look_interval);
  batches_.push_back(std::move(rows));
  changed_.notify_all();
}

std::shared_ptr<ColumnBatch> ResultQueue::take(Duration longest) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, longest, [&] { return closed_ || !batches_.empty(); });
  if (batches_.empty()) return nullptr;
  auto rows = std::move(batches_.front());
  batches_.pop_front();
  changed_.notify_all();
  return rows;
}

void ResultQueue::close() {
  const std::lock_guard lock{mutex_};
  closed_ = true;
  changed_.notify_all();
}

}  // namespace weir::detail::python
