#include "weir/detail/sliced_window.hpp"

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

}  // namespace weir::detail
