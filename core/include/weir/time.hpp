#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace weir {

using Duration = std::chrono::milliseconds;

/// Milliseconds since 1970-01-01 UTC. `Timestamp::min()` as a watermark means "none yet".
using Timestamp = std::chrono::sys_time<Duration>;

/// Reads "250ms", "30s", "1.5m", "1h30m" or "2d". Throws UsageError for anything else.
Duration parse_duration(std::string_view text);

/// The shortest spelling that `parse_duration` reads back.
std::string format_duration(Duration duration);

/// ISO 8601 in UTC, such as "2013-03-01T05:00:00.000Z".
std::string format_time(Timestamp time);

namespace detail {

using Millis = std::int64_t;
using Nanos = std::int64_t;

inline constexpr Millis min_time = std::numeric_limits<Millis>::min();
inline constexpr Millis max_time = std::numeric_limits<Millis>::max();
inline constexpr Nanos nanos_per_milli = 1'000'000;

constexpr Millis millis(Timestamp time) { return time.time_since_epoch().count(); }
constexpr Timestamp timestamp(Millis time) { return Timestamp{Duration{time}}; }

constexpr Millis saturating_add(Millis a, Millis b) {
  Millis sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return b > 0 ? max_time : min_time;
  return sum;
}

constexpr Millis floor_mod(Millis a, Millis b) {
  const Millis rest = a % b;
  return rest < 0 ? rest + b : rest;
}

void append_time(std::string& out, Millis time);

/// The runtime's only source of time, so that tests can set it.
class Clock {
public:
  virtual ~Clock() = default;
  /// Processing time.
  virtual Millis wall() const = 0;
  /// For measuring and pacing; never steps back.
  virtual Nanos steady() const = 0;
};

const Clock& system_clock();

class ManualClock final : public Clock {
public:
  Millis wall() const override { return origin_ + elapsed_ / nanos_per_milli; }
  Nanos steady() const override { return elapsed_; }
  void advance_to(Nanos steady) { elapsed_ = steady > elapsed_ ? steady : elapsed_; }
  /// Makes the present moment read as `wall`, without letting time pass.
  void set_wall(Millis wall) { origin_ = wall - elapsed_ / nanos_per_milli; }

private:
  Millis origin_ = 0;
  Nanos elapsed_ = 0;
};

}  // namespace detail
}  // namespace weir
