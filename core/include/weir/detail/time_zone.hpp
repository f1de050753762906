#pragma once

#include <optional>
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
  Millis from_local(Millis local) const { return resolve(local).time; }

  struct Resolved {
    Millis time = 0;
    /// The clocks showed that local time twice.
    bool repeated = false;
  };
  Resolved resolve(Millis local) const;
  /// The zone's offset at a local time, if it then goes by `abbreviation`, such as "CEST".
  std::optional<Millis> offset_called(std::string_view abbreviation, Millis local) const;

private:
  Millis shift_into_list(Millis time) const;

  const date::time_zone* zone_ = nullptr;
  /// Its clocks still change each year when the system's list of changes ends.
  bool outlasts_its_list_ = false;
};

}  // namespace weir::detail
