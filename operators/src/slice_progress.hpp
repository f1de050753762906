#pragma once

#include <vector>

#include "weir/detail/table.hpp"

namespace weir::detail {

/// Where a SlicedWindow is in its firings. Checkpoints hold it, so a window can be cut off halfway through its keys.
struct SliceProgress {
  enum class Phase : std::uint8_t { between, build_front, extend_back, emit, retire, merge };
  /// Keys that a former instance had fired further than this one, before a rescale.
  struct Ahead {
    KeyRange keys;
    Millis next_start = 0;
    WEIR_FIELDS(Ahead, keys, next_start)
  };

  KeyRange keys;
  /// The window being fired, or else the first that the watermark has not passed.
  Millis next_start = min_time;
  Phase phase = Phase::between;
  /// The slices before or after this time are still to be handled in this phase.
  Millis edge = 0;
  ScanCursor cursor;
  /// The running window does not match `next_start`, and must be built anew.
  bool stale = false;
  std::vector<Ahead> ahead;

  /// What an instance with `keys` goes on from, given what all former instances saved.
  static SliceProgress restore(const std::vector<SliceProgress>& saved, KeyRange keys);
  /// The keys for which the window at `next_start` has fired already.
  std::vector<KeyRange> fired_before() const;
};
WEIR_RECORD(SliceProgress, keys, next_start, phase, edge, cursor, stale, ahead);

}  // namespace weir::detail
