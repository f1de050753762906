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

TimeZone::Resolved TimeZone::resolve(Millis local) const {
  if (zone_ == nullptr) return {local};
  const date::local_info info = zone_->get_info(date::local_time<Duration>{Duration{local}});
  if (info.result == date::local_info::nonexistent) return {millis(info.first.end)};
  return {.time = local - Duration{info.first.offset}.count(), .repeated = info.result == date::local_info::ambiguous};
}

std::optional<Millis> TimeZone::offset_called(std::string_view abbreviation, Millis local) const {
  if (zone_ == nullptr) return std::nullopt;
  const date::local_info info = zone_->get_info(date::local_time<Duration>{Duration{local}});
  if (info.first.abbrev == abbreviation) return Duration{info.first.offset}.count();
  if (info.result != date::local_info::unique && info.second.abbrev == abbreviation)
    return Duration{info.second.offset}.count();
  return std::nullopt;
}

}  // namespace weir::detail
