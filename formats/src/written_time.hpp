#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weir/detail/clock.hpp"

namespace weir::detail {

inline constexpr Millis millis_per_minute = 60'000;
inline constexpr Millis millis_per_hour = 60 * millis_per_minute;

/// A time as it is written: on some wall clock, with that clock's offset or name if the text gives one.
struct WrittenTime {
  Millis local = 0;
  std::optional<Millis> offset;
  /// Past the millisecond.
  Nanos nanos = 0;
  /// Such as "CET" or "Europe/Paris". It is part of the text that was read.
  std::string_view zone;
  bool year_was_missing = false;
};

/// Midnight of a date, unless there is no such day.
std::optional<Millis> start_of_day(int year, int month, int day);
/// The same in the latest year that does not put the day in the future.
std::optional<Millis> start_of_latest_day(int month, int day);

/// Reads a time by a strptime pattern, which may also have %f. Gives nothing unless all of `text` matches.
std::optional<WrittenTime> read_by_pattern(std::string_view text, const std::string& pattern);

}  // namespace weir::detail
