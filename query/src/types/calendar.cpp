#include "calendar.hpp"

#include <algorithm>

#include "formats/src/value_error.hpp"

namespace weir::detail::query {
namespace {

namespace chrono = std::chrono;

/// The standard library's years have 16 bits.
constexpr std::int64_t furthest_year = 32'000;

chrono::year year_of(std::int64_t year) {
  if (year < -furthest_year || year > furthest_year) throw ValueError{"a date is more than 32,000 years away"};
  return chrono::year{static_cast<int>(year)};
}

}  // namespace

Moment Moment::of(std::int64_t stored, const DataType& type) {
  if (type.id() == TypeId::date) return {stored * day_length};
  if (type.precision() <= 3) return {stored};
  const std::int64_t per_milli = type.ticks_per_second() / 1000;
  return {floor_div(stored, per_milli), floor_mod(stored, per_milli) * (nanos_per_milli / per_milli)};
}

std::int64_t Moment::stored_as(const DataType& type) const {
  if (type.id() == TypeId::date) return floor_div(millis, day_length);
  std::int64_t ticks = type.id() == TypeId::time ? floor_mod(millis, day_length) : millis;
  if (type.precision() == 3) return ticks;
  const std::int64_t per_milli = type.ticks_per_second() / 1000;
  if (__builtin_mul_overflow(ticks, per_milli, &ticks) ||
      __builtin_add_overflow(ticks, nanos / (nanos_per_milli / per_milli), &ticks))
    throw ValueError{"the time is out of range for " + type.text()};
  return ticks - floor_mod(ticks, type.ticks_per_second() / static_cast<std::int64_t>(power_of_ten(type.precision())));
}

Civil Civil::of(Moment moment) {
  const std::int64_t days = floor_div(moment.millis, day_length);
  year_of(1970 + days / 365);
  const chrono::year_month_day date{chrono::sys_days{chrono::days{days}}};
  const auto clock = static_cast<int>(moment.millis - days * day_length);
  return {static_cast<int>(date.year()),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day())),
          clock / 3'600'000,
          clock / 60'000 % 60,
          clock / 1000 % 60,
          clock % 1000 * nanos_per_milli + moment.nanos};
}

bool Civil::valid() const {
  return std::abs(year) <= furthest_year && month >= 1 && month <= 12 && day >= 1 &&
         day <= days_in_month(year, month) && hour < 24 && minute < 60 && second < 60;
}

Moment Civil::moment() const {
  const chrono::sys_days first{year_of(year) / month / 1};
  const std::int64_t hours = (first.time_since_epoch().count() + day - 1) * std::int64_t{24} + hour;
  return {((hours * 60 + minute) * 60 + second) * 1000 + nanos / nanos_per_milli, nanos % nanos_per_milli};
}

int days_in_month(std::int64_t year, int month) {
  return static_cast<int>(static_cast<unsigned>((year_of(year) / month / chrono::last).day()));
}

Millis add_months(Millis time, std::int64_t months) {
  Civil civil = Civil::of({time});
  const std::int64_t count = saturating_add(civil.year * 12 + civil.month - 1, months);
  civil.year = floor_div(count, 12);
  civil.month = static_cast<int>(floor_mod(count, 12)) + 1;
  civil.day = std::min(civil.day, days_in_month(civil.year, civil.month));
  return civil.moment().millis;
}

int iso_weekday(Millis time) { return static_cast<int>(floor_mod(floor_div(time, day_length) + 3, 7)) + 1; }

int day_of_year(Millis time) {
  return static_cast<int>((time - Civil{.year = Civil::of({time}).year}.moment().millis) / day_length) + 1;
}

Zone::Zone(std::string name) : name_{std::move(name)} {
  std::string_view rest = name_;
  if (rest.starts_with("GMT") || rest.starts_with("UTC")) rest.remove_prefix(3);
  if (!rest.starts_with('+') && !rest.starts_with('-')) {
    zone_ = TimeZone{name_};
    return;
  }
  std::string digits{rest.substr(1)};
  std::erase(digits, ':');
  if (digits.empty() || digits.size() > 4 || digits.find_first_not_of("0123456789") != std::string::npos) {
    zone_ = TimeZone{name_};
    return;
  }
  const int number = std::stoi(digits);
  const int minutes = digits.size() <= 2 ? number * 60 : number / 100 * 60 + number % 100;
  offset_ = (rest[0] == '-' ? -minutes : minutes) * Millis{60'000};
}

Millis Zone::from_local(Millis local) const {
  const Millis time = zone_.from_local(local - offset_);
  const bool skipped = to_local(time) != local;
  return skipped ? local - (to_local(time - 1) - (time - 1)) : time;
}

Millis Zone::last_passing(Millis local) const {
  const TimeZone::Resolved first = zone_.resolve(local - offset_);
  if (!first.repeated) return first.time;
  const Millis later = first.time + 3 * hour_length;
  return local - (to_local(later) - later);
}

}  // namespace weir::detail::query
