#include "time_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/src/text.hpp"
#include "formats/src/value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail::query {
namespace {

constexpr std::array<std::string_view, 12> month_names{"January",   "February", "March",    "April",
                                                       "May",       "June",     "July",     "August",
                                                       "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> weekday_names{"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                        "Friday", "Saturday", "Sunday"};
constexpr std::array<std::string_view, 2> half_days{"AM", "PM"};

void write_padded(std::string& out, std::int64_t number, std::size_t width) {
  const fmt::format_int digits{std::abs(number)};
  if (number < 0) out += '-';
  out.append(width - std::min(width, digits.size()), '0').append(digits.data(), digits.size());
}

void write_fraction(std::string& out, Nanos nanos, std::size_t digits) {
  write_padded(out, nanos / static_cast<Nanos>(power_of_ten(9 - static_cast<int>(digits))), digits);
}

void write_offset(std::string& out, Millis offset, bool with_colon) {
  out += offset < 0 ? '-' : '+';
  write_padded(out, std::abs(offset) / hour_length, 2);
  if (with_colon) out += ':';
  write_padded(out, std::abs(offset) / 60'000 % 60, 2);
}

/// Takes fields off the start of a text. Once one is missing it is no longer `good`.
struct FieldReader {
  std::string_view rest;
  bool good = true;

  bool skip(char letter) {
    const bool there = rest.starts_with(letter);
    if (there) rest.remove_prefix(1);
    return there;
  }

  int number(std::size_t most_digits, std::size_t least_digits = 1) {
    int value = 0;
    std::size_t count = 0;
    for (; count < std::min(most_digits, rest.size()) && is_digit(rest[count]); ++count)
      value = value * 10 + rest[count] - '0';
    rest.remove_prefix(count);
    good = good && count >= least_digits;
    return value;
  }

  Nanos fraction(std::size_t most_digits = 9) {
    const std::size_t before = rest.size();
    const int digits = number(most_digits);
    return digits * static_cast<Nanos>(power_of_ten(9 - static_cast<int>(before - rest.size())));
  }

  /// The index of a name, or of its first three letters.
  int one_of(std::span<const std::string_view> names) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      for (const std::string_view name : {names[i], names[i].substr(0, 3)}) {
        if (!same_name(rest.substr(0, name.size()), name)) continue;
        rest.remove_prefix(name.size());
        return static_cast<int>(i);
      }
    }
    good = false;
    return 0;
  }

  Millis offset() {
    if (skip('Z')) return 0;
    const bool negative = skip('-');
    good = good && (negative || skip('+'));
    Millis minutes = number(2, 2) * Millis{60};
    skip(':');
    minutes += number(2, 0);
    return (negative ? -minutes : minutes) * 60'000;
  }

  void clock(Civil& civil) {
    civil.hour = number(2);
    if (skip(':')) civil.minute = number(2);
    if (skip(':')) civil.second = number(2);
    if (skip('.')) civil.nanos = fraction();
  }

  std::optional<Moment> finish(const Civil& civil) const {
    return good && rest.empty() && civil.valid() ? std::optional{civil.moment()} : std::nullopt;
  }
};

}  // namespace

void write_moment(std::string& out, Moment moment, const DataType& type, char separator) {
  const Civil civil = Civil::of(moment);
  const auto field = [&](char before, int number) {
    out += before;
    write_padded(out, number, 2);
  };
  if (type.id() != TypeId::time) {
    write_padded(out, civil.year, 4);
    field('-', civil.month);
    field('-', civil.day);
    if (type.id() == TypeId::date) return;
    out += separator;
  }
  write_padded(out, civil.hour, 2);
  field(':', civil.minute);
  field(':', civil.second);
  if (type.precision() > 0) write_fraction(out += '.', civil.nanos, static_cast<std::size_t>(type.precision()));
}

std::optional<Moment> read_date(std::string_view text) {
  FieldReader reader{text.substr(0, text.find(' '))};
  Civil civil{.year = reader.number(4)};
  if (reader.skip('-')) civil.month = reader.number(2);
  if (reader.skip('-')) civil.day = reader.number(2);
  return reader.finish(civil);
}

std::optional<Moment> read_time(std::string_view text) {
  FieldReader reader{text};
  Civil civil;
  reader.clock(civil);
  return reader.finish(civil);
}

std::optional<Moment> read_timestamp(std::string_view text, char separator) {
  FieldReader reader{text};
  Civil civil{.year = reader.number(4, 4)};
  civil.month = reader.skip('-') ? reader.number(2) : 0;
  civil.day = reader.skip('-') ? reader.number(2) : 0;
  if (reader.skip(separator)) reader.clock(civil);
  return reader.finish(civil);
}

TimePattern::TimePattern(std::string_view pattern) {
  for (std::size_t at = 0; at < pattern.size();) {
    const char letter = pattern[at];
    const std::size_t count = std::min(pattern.find_first_not_of(letter, at), pattern.size()) - at;
    if (letter == '\'') {
      const std::size_t end = pattern.find('\'', at + 1);
      if (end == npos) throw ValueError{"the pattern " + quote(pattern) + " has a quote that is never closed"};
      parts_.push_back({.text = end == at + 1 ? "'" : std::string{pattern.substr(at + 1, end - at - 1)}});
      if (end > at + 1 && pattern.substr(end).starts_with("''")) parts_.back().text += '\'';
      at = end + 1;
    } else if (std::isalpha(static_cast<unsigned char>(letter)) == 0) {
      parts_.push_back({.text = std::string(count, letter)});
      at += count;
    } else if (std::string_view{"yuYMLdDEaHkKhmsSQwXxZ"}.find(letter) != npos && count <= 9) {
      parts_.push_back({letter, count});
      at += count;
    } else {
      throw ValueError{fmt::format("the pattern {} has {}, which Weir does not support", quote(pattern),
                                   quote(pattern.substr(at, count)))};
    }
  }
}

Millis TimePattern::resolution() const {
  const auto shows = [&](std::string_view letters) {
    return std::ranges::any_of(parts_, [&](const Part& part) { return letters.find(part.letter) != npos; });
  };
  return shows("S") ? 0 : shows("s") ? 1000 : shows("m") ? 60'000 : shows("aHkKh") ? hour_length : day_length;
}

void TimePattern::write(std::string& out, Moment local, Millis offset) const {
  const Civil civil = Civil::of(local);
  // Weeks in English start on Sunday, and the first has the first of January.
  const Millis saturday = local.millis + (6 - iso_weekday(local.millis) % 7) * day_length;
  for (const auto& [letter, count, text] : parts_) {
    const auto number = [&, width = count](std::int64_t value) { write_padded(out, value, width); };
    const auto name = [&, whole = count > 3](std::string_view word) { out += whole ? word : word.substr(0, 3); };
    switch (letter) {
      case 'y':
      case 'u': number(count == 2 ? civil.year % 100 : civil.year); break;
      case 'Y': number(count == 2 ? Civil::of({saturday}).year % 100 : Civil::of({saturday}).year); break;
      case 'w': number((day_of_year(saturday) + 6) / 7); break;
      case 'Q': number((civil.month + 2) / 3); break;
      case 'M':
      case 'L': count < 3 ? number(civil.month) : name(month_names[civil.month - 1]); break;
      case 'd': number(civil.day); break;
      case 'D': number(day_of_year(local.millis)); break;
      case 'E': name(weekday_names[iso_weekday(local.millis) - 1]); break;
      case 'a': out += half_days[civil.hour / 12]; break;
      case 'H': number(civil.hour); break;
      case 'k': number((civil.hour + 23) % 24 + 1); break;
      case 'K': number(civil.hour % 12); break;
      case 'h': number((civil.hour + 11) % 12 + 1); break;
      case 'm': number(civil.minute); break;
      case 's': number(civil.second); break;
      case 'S': write_fraction(out, civil.nanos, count); break;
      case 'X': offset == 0 ? void(out += 'Z') : write_offset(out, offset, count >= 3); break;
      case 'x':
      case 'Z': write_offset(out, offset, letter == 'x' && count >= 3); break;
      default: out += text;
    }
  }
}

std::optional<TimePattern::Parsed> TimePattern::read(std::string_view text, bool lenient) const {
  FieldReader reader{text};
  Civil civil;
  Parsed parsed;
  int afternoon = 0;
  int days_into_year = 0;
  for (const auto& [letter, count, literal] : parts_) {
    const auto number = [&, width = count](std::size_t digits) {
      return reader.number(std::max(width, digits), lenient ? 1 : width);
    };
    switch (letter) {
      case 'y':
      case 'Y':
      case 'u': civil.year = count == 2 ? 2000 + number(2) : number(4); break;
      case 'M':
      case 'L': civil.month = count < 3 ? number(2) : reader.one_of(month_names) + 1; break;
      case 'd': civil.day = number(2); break;
      case 'D': days_into_year = number(3) - 1; break;
      case 'E': reader.one_of(weekday_names); break;
      case 'a': afternoon = reader.one_of(half_days); break;
      case 'H':
      case 'K': civil.hour = number(2); break;
      case 'k': civil.hour = number(2) % 24; break;
      case 'h': civil.hour = number(2) % 12; break;
      case 'm': civil.minute = number(2); break;
      case 's': civil.second = number(2); break;
      case 'S': civil.nanos = reader.fraction(count); break;
      case 'X':
      case 'x':
      case 'Z': parsed.offset = reader.offset(); break;
      case 0:
        if (!reader.rest.starts_with(literal)) return std::nullopt;
        reader.rest.remove_prefix(literal.size());
        break;
      default: number(2);
    }
  }
  if (civil.hour < 12) civil.hour += 12 * afternoon;
  if (!reader.good || civil.month < 1 || civil.month > 12 || civil.year > 9999) return std::nullopt;
  if (!lenient && civil.day <= 31) civil.day = std::min(civil.day, days_in_month(civil.year, civil.month));
  if (!lenient && !reader.finish(civil)) return std::nullopt;
  parsed.local = civil.moment();
  parsed.local.millis += days_into_year * day_length;
  return parsed;
}

}  // namespace weir::detail::query
