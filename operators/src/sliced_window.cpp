#include "weir/operators/sliced_window.hpp"

namespace weir::detail {

SliceProgress SliceProgress::restore(const std::vector<SliceProgress>& saved, KeyRange keys) {
  SliceProgress merged;
  merged.keys = keys;
  for (const auto& former : saved) {
    if (former.keys == keys) return former;
    if (!former.keys.overlaps(keys)) continue;
    merged.ahead.push_back({former.keys, former.next_start});
    merged.stale = merged.stale || former.stale;
  }
  if (merged.ahead.empty()) return merged;
  // Idle inputs can leave instances at different watermarks. Go on from the slowest, and spare the others' keys.
  merged.next_start = std::ranges::min(merged.ahead, {}, &Ahead::next_start).next_start;
  std::erase_if(merged.ahead, [&](const Ahead& former) { return former.next_start == merged.next_start; });
  merged.stale = merged.stale || !merged.ahead.empty();
  return merged;
}

bool SliceProgress::already_fired(std::uint64_t key_hash) const {
  return std::ranges::any_of(ahead, [&](const Ahead& former) {
    return former.keys.contains(key_group_of(key_hash)) && next_start < former.next_start;
  });
}

SliceCache::SliceCache(const WindowSpec& spec)
    : slide_{static_cast<std::uint64_t>(spec.slide)},
      cut_{static_cast<std::uint64_t>(spec.size % spec.slide)},
      reciprocal_{UINT64_MAX / slide_ + (slide_ > 1 ? 1 : 0)} {}

void SliceCache::remember(Millis period_start, Millis time, SpaceBase& slice) {
  // The index is exact only some way above the origin. Elsewhere it may be off, which is a miss and no error.
  if (std::exchange(empty_, false)) origin_ = static_cast<std::uint64_t>(period_start) - slide_ * periods_.size();
  Period& period = periods_[index_of(time)];
  if (period.start != period_start) period = {period_start, {}};
  period.slices[static_cast<std::uint64_t>(time - period_start) >= cut_ ? 1 : 0] = &slice;
}

void SliceCache::clear() {
  if (!std::exchange(empty_, true)) periods_.fill({});
}

}  // namespace weir::detail
