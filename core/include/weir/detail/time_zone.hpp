#pragma once

#include <string>

#include "weir/time.hpp"

namespace date {
class time_zone;
}

namespace weir::detail {

/// A zone of the system's tz database. Local times are milliseconds on that zone's wall clock.
class TimeZone {
public:
  TimeZone() = default;
  /// An empty name means UTC. Throws UsageError for an unknown one.
  explicit TimeZone(const std::string& name);

  Millis to_local(Millis time) const;
  /// A repeated local time is its first occurrence; a skipped one is the moment of the change.
  Millis from_local(Millis local) const;

private:
  const date::time_zone* zone_ = nullptr;
};

}  // namespace weir::detail
