#include "weir/detail/slice_cache.hpp"

namespace weir::detail {

SliceCache::SliceCache(const WindowSpec& spec)
    : slide_{static_cast<std::uint64_t>(spec.slide)},
      cut_{static_cast<std::uint64_t>(spec.size % spec.slide)},
      reciprocal_{UINT64_MAX / slide_ + (slide_ > 1 ? 1 : 0)} {}

void SliceCache::remember(Millis period_start, Millis time, void* slice) {
  // The index is exact only some way above the origin. Elsewhere it may be off, which is a miss and no error.
  if (empty_) origin_ = static_cast<std::uint64_t>(period_start) - slide_ * periods_.size();
  empty_ = false;
  Period& period = periods_[index_of(time)];
  if (period.start != period_start) period = {period_start, {}};
  period.slices[static_cast<std::uint64_t>(time - period_start) >= cut_ ? 1 : 0] = slice;
}

void SliceCache::clear() {
  if (!empty_) periods_.fill({});
  empty_ = true;
}

}  // namespace weir::detail
