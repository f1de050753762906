#pragma once

#include "query/src/types/calendar.hpp"

namespace weir::detail::query {

/// Which windows there are. Their bounds are on the zone's wall clock.
struct WindowShape {
  enum class Kind : std::uint8_t { tumble, hop, cumulate, session };

  Kind kind = Kind::tumble;
  /// The length, the longest length, or the gap.
  Millis size = 0;
  /// Between two windows' ends.
  Millis step = 0;
  Millis offset = 0;
  Zone zone;

  // These four are not for sessions. A time is in each window that ends from the first of them to the last.
  Millis first_end(Millis local) const;
  Millis last_end(Millis local) const;
  /// The times from `low` up to `high` have the same windows.
  struct Slice {
    Millis low = 0;
    Millis high = 0;
    bool holds(Millis local) const { return local >= low && local < high; }
  };
  Slice slice_of(Millis local) const;
  Millis start_of(Millis end) const {
    return kind == Kind::cumulate ? end - 1 - floor_mod(end - 1 - offset, size) : end - size;
  }

  /// The watermark that completes a window.
  Millis closing_time(Millis end) const { return zone.last_passing(end - 1); }
  /// Its `window_time`. That is earlier than its closing only for the hour that the clocks repeat.
  Millis time_of(Millis end) const { return zone.from_local(end - 1); }
  std::string text() const;
};

}  // namespace weir::detail::query
