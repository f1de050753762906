#include "weir/time.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "weir/error.hpp"

namespace weir {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t millis;
};

constexpr std::int64_t day = 86'400'000;
constexpr std::array<Unit, 6> units{
    {{"d", day}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}, {"min", 60'000}}};

class SystemClock final : public detail::Clock {
public:
  detail::Millis wall() const override {
    return detail::millis(std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  }
  detail::Nanos steady() const override {
    return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
  }
};

}  // namespace

Duration parse_duration(std::string_view text) {
  if (text == "0") return {};
  const auto refuse = [&](std::string_view cause) {
    return UsageError{
        fmt::format("{} {}. Write a number and a unit (ms, s, m, h, d), such as 30s.", detail::quote(text), cause)};
  };
  double total = 0;
  std::string_view rest = text;
  do {
    double amount = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), amount, std::chars_format::fixed);
    if (error != std::errc{} || !std::isfinite(amount)) throw refuse("is not a duration");
    if (std::signbit(amount)) throw refuse("is negative");
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    const auto name = rest.substr(0, rest.find_first_of("0123456789"));
    const auto* unit = std::ranges::find(units, name, &Unit::name);
    if (unit == units.end()) throw refuse(name.empty() ? "has no unit" : "has an unknown unit");
    total += amount * static_cast<double>(unit->millis);
    rest.remove_prefix(name.size());
  } while (!rest.empty());
  if (total > 1e15) throw refuse("is too long");
  if (std::abs(total - std::round(total)) > 1e-4) throw refuse("is not a whole number of milliseconds");
  return Duration{std::llround(total)};
}

std::string format_duration(Duration duration) {
  if (duration.count() == 0) return "0s";
  const auto* unit = std::ranges::find_if(units, [&](Unit u) { return duration.count() % u.millis == 0; });
  return fmt::format("{}{}", duration.count() / unit->millis, unit->name);
}

std::string format_time(Timestamp time) {
  std::string text;
  detail::append_time(text, detail::millis(time));
  return text;
}

namespace detail {

void append_time(std::string& out, Millis time) {
  // The calendar repeats every 400 years, which keeps any 64-bit time within chrono's range.
  constexpr std::int64_t era_days = 146'097;
  const auto of_day = static_cast<unsigned>(floor_mod(time, day));
  const std::int64_t days = time / day - (time % day < 0 ? 1 : 0);
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days % era_days}}};
  const std::int64_t year = static_cast<int>(date.year()) + days / era_days * 400;
  std::array<char, 40> text{};
  char* end = year >= 0 && year <= 9999 ? fmt::format_to(text.data(), FMT_COMPILE("{:04}"), year)
                                        : fmt::format_to(text.data(), "{:+07}", year);
  const auto put = [&](char separator, unsigned two_digits) {
    *end++ = separator;
    *end++ = static_cast<char>('0' + two_digits / 10);
    *end++ = static_cast<char>('0' + two_digits % 10);
  };
  put('-', static_cast<unsigned>(date.month()));
  put('-', static_cast<unsigned>(date.day()));
  put('T', of_day / 3'600'000);
  put(':', of_day / 60'000 % 60);
  put(':', of_day / 1000 % 60);
  put('.', of_day % 1000 / 10);
  *end++ = static_cast<char>('0' + of_day % 10);
  *end++ = 'Z';
  out.append(text.data(), end);
}

const Clock& system_clock() {
  static const SystemClock clock;
  return clock;
}

}  // namespace detail
}  // namespace weir
