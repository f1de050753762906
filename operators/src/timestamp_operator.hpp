#pragma once

#include "watermark_generator.hpp"

namespace weir::detail {

/// Gives a stream new timestamps and watermarks midway. Of the old watermarks only the last one of all passes.
class TimestampOperator final : public Operator {
public:
  TimestampOperator(OperatorContext& context, TimeRules rules);

  void start() override { context_.emit_watermark(generator_.watermark()); }
  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override;
  bool fire(std::size_t limit) override;
  Nanos next_tick() override { return next_tick_; }
  void tick(std::size_t limit) override;
  void before_snapshot(CheckpointId) override { saved_ = {generator_.save()}; }

private:
  TimeRules rules_;
  std::vector<WatermarkGenerator::State>& saved_;
  WatermarkGenerator generator_;
  Nanos next_tick_ = never;
};

}  // namespace weir::detail
