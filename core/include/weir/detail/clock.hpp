#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <string>

// Times as the runtime computes with them: plain numbers.
namespace weir::detail {

using Millis = std::int64_t;
using Nanos = std::int64_t;

inline constexpr Millis min_time = std::numeric_limits<Millis>::min();
inline constexpr Millis max_time = std::numeric_limits<Millis>::max();
inline constexpr Nanos nanos_per_milli = 1'000'000;

constexpr Millis millis(std::chrono::sys_time<std::chrono::milliseconds> time) {
  return time.time_since_epoch().count();
}
constexpr auto timestamp(Millis time) {
  return std::chrono::sys_time<std::chrono::milliseconds>{std::chrono::milliseconds{time}};
}
constexpr Nanos nanos(std::chrono::milliseconds span) { return span.count() * nanos_per_milli; }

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

}  // namespace weir::detail
