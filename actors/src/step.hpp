#pragma once

#include "operators/src/producer.hpp"

namespace weir::detail {

/// What came of asking a source loop or an input loop for one step.
struct Step {
  StepResult result = StepResult::nothing;
  /// In records, or their like.
  std::size_t work = 0;

  static Step nothing() { return {}; }
  static Step worked(std::size_t work) { return {StepResult::worked, work}; }
  static Step ended(std::size_t work) { return {StepResult::ended, work}; }
};

/// How much work a step is given. It adapts to how long steps take, so that a slow operator still sees a barrier soon.
class StepSize {
public:
  explicit StepSize(std::size_t largest) : largest_{largest} {}

  std::size_t get() const { return size_; }

  void adapt(Nanos last_step_took) {
    constexpr Nanos longest_step = 10 * nanos_per_milli;
    if (last_step_took < longest_step / 4) size_ = std::min(size_ * 2, largest_);
    else if (last_step_took > longest_step) size_ = std::max<std::size_t>(size_ / 2, 1);
  }

private:
  std::size_t largest_;
  std::size_t size_ = 1;
};

}  // namespace weir::detail
