#pragma once

#include "weir/sink.hpp"

namespace weir::detail {

/// Runs a sink's two-phase commit against the job's checkpoints.
class SinkOperator final : public Operator {
public:
  SinkOperator(OperatorContext& context, std::unique_ptr<AnySink> sink);

  void start() override;
  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override;
  bool fire(std::size_t limit) override;
  Nanos next_tick() override { return extension_ != nullptr ? extension_->next_tick() : never; }
  void tick(std::size_t limit) override;
  void flush() override;
  bool finish(std::size_t limit) override;
  void before_snapshot(CheckpointId id) override;
  void commit(CheckpointId id) override;
  void close() override { sink_->abort(); }

private:
  InstanceContext instance_{context_};
  std::unique_ptr<AnySink> sink_;
  SinkExtension* extension_ = sink_->runtime_extension();
  std::vector<std::pair<CheckpointId, std::string>>& prepared_;
  bool written_ = false;
};

}  // namespace weir::detail
