#pragma once

#include "core/src/schema.hpp"
#include "weir/detail/time_zone.hpp"

namespace weir::detail::query {

inline constexpr Millis day_length = 86'400'000;
inline constexpr Millis hour_length = 3'600'000;

constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) { return (a - floor_mod(a, b)) / b; }

/// A date, time or timestamp of any precision.
struct Moment {
  Millis millis = 0;
  /// Past that millisecond.
  Nanos nanos = 0;

  /// `stored` is what a column of that type holds.
  static Moment of(std::int64_t stored, const DataType& type);
  /// Cuts it to the type's precision. Throws ValueError if the type cannot hold it.
  std::int64_t stored_as(const DataType& type) const;
};

/// The fields of a moment on a wall clock.
struct Civil {
  std::int64_t year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  Nanos nanos = 0;

  static Civil of(Moment moment);
  /// Whether each field is in its range.
  bool valid() const;
  Moment moment() const;
};

int days_in_month(std::int64_t year, int month);
/// A day that the later month lacks becomes its last.
Millis add_months(Millis time, std::int64_t months);
/// From 1 for Monday.
int iso_weekday(Millis time);
int day_of_year(Millis time);
/// The ISO year and week are those of this day of the week.
inline Millis thursday_of(Millis time) { return time + (4 - iso_weekday(time)) * day_length; }

/// A time zone with Java's rules: it may be an offset such as GMT+05:30.
class Zone {
public:
  Zone() = default;
  /// Throws UsageError.
  explicit Zone(std::string name);

  const std::string& name() const { return name_; }
  Millis to_local(Millis time) const { return zone_.to_local(time) + offset_; }
  /// A repeated local time is its first occurrence, and a skipped one moves on by the length of the gap.
  Millis from_local(Millis local) const;
  /// When the clocks have shown `local` for the last time, or have jumped over it.
  Millis last_passing(Millis local) const;

private:
  std::string name_ = "UTC";
  TimeZone zone_;
  Millis offset_ = 0;
};

}  // namespace weir::detail::query
