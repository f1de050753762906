#include "weir/detail/time_zone.hpp"

#include <date/tz.h>

#include "weir/error.hpp"

namespace weir::detail {

TimeZone::TimeZone(const std::string& name) {
  if (name.empty() || name == "UTC") return;
  try {
    zone_ = date::locate_zone(name);
  } catch (const std::runtime_error&) {
    throw UsageError{quote(name) + " is not a time zone. Use a name such as UTC or America/New_York."};
  }
}

Millis TimeZone::to_local(Millis time) const {
  return zone_ == nullptr ? time : zone_->to_local(timestamp(time)).time_since_epoch().count();
}

Millis TimeZone::from_local(Millis local) const {
  return zone_ == nullptr ? local
                          : millis(zone_->to_sys(date::local_time<Duration>{Duration{local}}, date::choose::earliest));
}

}  // namespace weir::detail
