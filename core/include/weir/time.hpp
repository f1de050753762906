// Times and lengths of time, and how they are spelled.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "weir/detail/clock.hpp"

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

/// The two clocks that timers and lifetimes can follow.
enum class TimeDomain : std::uint8_t { event, processing };

/// A timer that has come due.
struct Timer {
  Timestamp time;
  TimeDomain domain = TimeDomain::event;
};

namespace detail {

/// For what is kept once for each domain.
constexpr std::size_t index_of(TimeDomain domain) { return static_cast<std::size_t>(domain); }

}  // namespace detail
}  // namespace weir
