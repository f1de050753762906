#pragma once

#include <vector>

#include "weir/detail/time_zone.hpp"

namespace weir {
struct Window;
}

namespace weir::detail {

/// Times and lengths within these bounds cannot overflow in window arithmetic.
inline constexpr Millis latest_window_time = Millis{1} << 61;
inline constexpr Millis longest_window = Millis{1} << 58;
inline constexpr Millis most_windows_per_record = 100'000;

/// Which windows there are, whichever engine runs them.
struct WindowSpec {
  enum class Kind : std::uint8_t { fixed, session, days, months, global };

  Kind kind = Kind::global;
  /// The length, the gap, or the number of days, months or records.
  Millis size = 0;
  Millis slide = 0;
  Millis offset = 0;
  Millis max_length = 0;
  Millis lateness = 0;
  std::string zone_name;
  TimeZone zone;
  bool processing_time = false;
  bool changelog = false;

  /// Throws UsageError for a value that makes no sense.
  void check() const;
  /// Saved state fits only windows with the same signature.
  std::string signature() const;
  /// How far from 1970 a source may let a record's time be. `max_time` where any that a text can spell will do.
  Millis furthest_time() const;
  /// At most how long before a record's last window its first ends.
  Duration overlap() const;

  /// For fixed windows: the last start at or before `time`, and the first of a window that ends after it.
  Millis last_start(Millis time) const { return time - floor_mod(time - offset, slide); }
  Millis first_start(Millis time) const { return last_start(time - size) + slide; }
  /// The last start or end of a window at or before `time`.
  Millis slice_of(Millis time) const {
    const Millis start = last_start(time);
    return time >= start + size % slide ? start + size % slide : start;
  }

  /// Lists the windows of a record at `time`, earliest first. Not for sessions.
  void assign(Millis time, std::vector<Window>& windows) const;

  /// The watermark at which a window that ends at `end` is forgotten.
  Millis expiry(Millis end) const { return saturating_add(end - 1, lateness); }
};

[[noreturn]] void throw_time_out_of_range(Millis time);

inline void check_window_time(Millis time) {
  if (time > latest_window_time || time < -latest_window_time) [[unlikely]]
    throw_time_out_of_range(time);
}

/// Which engine can run a kind of window fastest.
enum class WindowPath : std::uint8_t { tumbling, sliding, session, general, counted };

}  // namespace weir::detail
