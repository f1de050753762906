#pragma once

#include <map>

#include "combiner.hpp"
#include "weir/detail/window_spec.hpp"

namespace weir::detail {

/// The Combiner for a SlicedWindow: one total for each key and slice. A slice is due when its first window closes.
class SliceCombiner final : public Combiner {
public:
  SliceCombiner(const WindowSpec& spec, std::unique_ptr<CombinerKernel> kernel)
      : spec_{spec}, cache_{spec}, kernel_{std::move(kernel)} {}

  bool admit(Millis time, Millis watermark) override;
  std::size_t take(Batch& batch, std::size_t from, std::size_t to) override;
  Millis due() const override { return slices_.empty() ? max_time : slices_.begin()->second.closes; }
  bool full() const override;
  std::size_t release(Millis watermark, PartialBatches& partials) override;

private:
  struct Slice {
    /// The watermark that completes its first window.
    Millis closes = 0;
    std::unique_ptr<CombinerKernel::Totals> totals;
  };

  WindowSpec spec_;
  /// The slices that were admitted since the last release.
  SliceCache cache_;
  std::unique_ptr<CombinerKernel> kernel_;
  /// By name.
  std::map<Millis, Slice> slices_;
  std::vector<std::unique_ptr<CombinerKernel::Totals>> spares_;
  /// How much releasing has lately looked at keys that had no records.
  std::size_t wasted_ = 0;
};

}  // namespace weir::detail
