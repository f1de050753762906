#include "weir/detail/time_zone.hpp"

#include <date/tz.h>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

using std::chrono::days, std::chrono::January, std::chrono::sys_days, std::chrono::weekday, std::chrono::year;

/// The system's files list the changes of the clocks up to this year, and the date library reads only those lists.
constexpr year last_listed_year{2037};
constexpr Millis end_of_lists = millis(sys_days{(last_listed_year + std::chrono::years{1}) / January / 1});
constexpr Millis end_of_calendar = millis(sys_days{year{30'000} / January / 1});

bool changes_until_the_list_ends(const date::time_zone& zone) {
  const auto last_change = zone.get_info(sys_days{year{2500} / January / 1}).begin;
  return last_change >= sys_days{last_listed_year / January / 1} && millis(last_change) < end_of_lists;
}

}  // namespace

TimeZone::TimeZone(const std::string& name) {
  if (name.empty() || name == "UTC") return;
  try {
    zone_ = date::locate_zone(name);
    outlasts_its_list_ = changes_until_the_list_ends(*zone_);
  } catch (const std::runtime_error&) {
    throw UsageError{quote(name) + " is not a time zone. Use a name such as UTC or America/New_York."};
  }
}

/// Rules name a weekday of a month, so a listed month that starts on the same weekday has the same changes.
Millis TimeZone::shift_into_list(Millis time) const {
  if (!outlasts_its_list_ || time < end_of_lists || time >= end_of_calendar) return 0;
  const std::chrono::year_month_day day{std::chrono::floor<days>(timestamp(time))};
  const sys_days first{day.year() / day.month() / 1};
  for (year listed = last_listed_year;; --listed) {
    const sys_days listed_first{listed / day.month() / 1};
    if (weekday{listed_first} == weekday{first}) return Duration{first - listed_first}.count();
  }
}

Millis TimeZone::to_local(Millis time) const {
  if (zone_ == nullptr) return time;
  const Millis shift = shift_into_list(time);
  return zone_->to_local(timestamp(time - shift)).time_since_epoch().count() + shift;
}

TimeZone::Resolved TimeZone::resolve(Millis local) const {
  if (zone_ == nullptr) return {local};
  const Millis shift = shift_into_list(local);
  const date::local_info info = zone_->get_info(date::local_time<Duration>{Duration{local - shift}});
  if (info.result == date::local_info::nonexistent) return {millis(info.first.end) + shift};
  return {.time = local - Duration{info.first.offset}.count(), .repeated = info.result == date::local_info::ambiguous};
}

std::optional<Millis> TimeZone::offset_called(std::string_view abbreviation, Millis local) const {
  if (zone_ == nullptr) return std::nullopt;
  const date::local_info info = zone_->get_info(date::local_time<Duration>{Duration{local - shift_into_list(local)}});
  if (info.first.abbrev == abbreviation) return Duration{info.first.offset}.count();
  if (info.result != date::local_info::unique && info.second.abbrev == abbreviation)
    return Duration{info.second.offset}.count();
  return std::nullopt;
}

}  // namespace weir::detail
