#include "slice_progress.hpp"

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

std::vector<KeyRange> SliceProgress::fired_before() const {
  std::vector<KeyRange> ranges;
  for (const Ahead& former : ahead) {
    if (next_start < former.next_start) ranges.push_back(former.keys);
  }
  return ranges;
}

}  // namespace weir::detail
