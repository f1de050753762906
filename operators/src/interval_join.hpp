#pragma once

#include "weir/detail/join_kernel.hpp"

namespace weir::detail {

/// The engine of interval joins. Port 0 takes the pairs, and ports 1 and 2 the late records of the left and right.
///
/// A record behind the watermark is late, and joins nothing. Any other is paired with the other side's buffer, and then
/// buffered until no record that is on time could pair with it. Each knows when that is, and is passed over from then
/// on. So results do not depend on when memory is freed, and one unhurried alarm per key is enough to free it.
class IntervalJoin final : public Operator {
public:
  /// left + lower <= right <= left + upper.
  struct Bounds {
    Millis lower;
    Millis upper;
  };

  IntervalJoin(OperatorContext& context, Bounds bounds, std::unique_ptr<JoinKernel> kernel);

  void start() override { unfinished_ = kernel_->halfway(); }
  void resume(std::size_t limit) override;
  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override;
  bool fire(std::size_t limit) override { return kernel_->sweep(limit); }
  void before_snapshot(CheckpointId /*id*/) override { kernel_->store_recent(); }
  void report() override;

private:
  std::size_t join_on_time(JoinSide side, Batch& batch, std::size_t from, std::size_t to);
  void refuse(JoinSide side, Batch& batch, std::size_t index);

  Bounds bounds_;
  std::unique_ptr<JoinKernel> kernel_;
};

}  // namespace weir::detail
