#pragma once

#include <vector>

#include "state/src/snapshot.hpp"

namespace weir::detail {

/// Combines the inputs' watermarks: the smallest among those that are not idle, by the rules of Flink's valve.
///
/// One difference: an input that has ended stops counting, where Flink gives it the last watermark. So a finished
/// file beside an idle topic does not close every window for good.
class Valve {
public:
  explicit Valve(std::size_t inputs) : inputs_(inputs), retired_(inputs) {}

  /// With no saved inputs, or a different number of them, each starts at `watermark`.
  void restore(Millis watermark, const std::vector<ValveInput>& inputs);
  /// For a restore whose watermark may be lower than all inputs.
  void settle() { raise_to_smallest(); }

  void advance(std::size_t input, Millis mark);
  void set_idle(std::size_t input, bool idle);
  /// The input has ended, or never carries watermarks.
  void retire(std::size_t input);

  Millis watermark() const { return watermark_; }
  bool idle() const;
  const std::vector<ValveInput>& inputs() const { return inputs_; }

private:
  void raise_to_smallest();
  void raise_to_largest();
  bool any_active() const;

  std::vector<ValveInput> inputs_;
  std::vector<char> retired_;
  Millis watermark_ = min_time;
  /// The watermark is known to be no lower than the smallest input, so only that input can raise it.
  bool settled_ = false;
};

}  // namespace weir::detail
