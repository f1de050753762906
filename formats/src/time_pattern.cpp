#include <date/date.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <ctime>
#include <sstream>

#include "text.hpp"
#include "written_time.hpp"

namespace weir::detail {
namespace {

/// Goes through a pattern one directive at a time. The C library reads the plain ones. It would take "24" for a year,
/// and ignore a zone's name and PM after %H, and it knows no fractions, so those are read here.
class PatternReader {
public:
  explicit PatternReader(std::string_view text) : text_{text}, terminated_{text}, rest_{terminated_} {}

  std::optional<WrittenTime> read(std::string_view pattern) {
    if (!match(pattern) || !rest_.empty()) return std::nullopt;
    const auto day = epoch_seconds_ ? std::optional{*epoch_seconds_ * 1000} : find_day();
    const auto hours = find_hours();
    if (!day || !hours) return std::nullopt;
    time_.local = *day + *hours * millis_per_hour + fields_.tm_min * millis_per_minute + Millis{fields_.tm_sec} * 1000 +
                  fraction_ / nanos_per_milli;
    time_.nanos = fraction_ % nanos_per_milli;
    if (!time_.offset && time_.zone.empty() && spells_out_utc(pattern)) time_.offset = 0;
    return time_;
  }

private:
  static constexpr int unset = -1;

  static bool spells_out_utc(std::string_view pattern) {
    return (pattern.ends_with('Z') && !pattern.ends_with("%Z")) || pattern.find("GMT") != npos ||
           pattern.find("UTC") != npos;
  }

  static std::string_view expansion_of(char directive) {
    switch (directive) {
      case 'F': return "%Y-%m-%d";
      case 'T':
      case 'X': return "%H:%M:%S";
      case 'r': return "%I:%M:%S %p";
      case 'c': return "%a %b %e %H:%M:%S %Y";
      case 'D':
      case 'x': return "%m/%d/%y";
      default: return {};
    }
  }

  /// `outer` is what follows `pattern` in one that it was expanded from.
  bool match(std::string_view pattern, std::string_view outer = {}) {
    while (!pattern.empty()) {
      if (pattern[0] == ' ') skip_spaces();
      else if (pattern[0] != '%' && !skip(pattern[0])) return false;
      // Modifiers and widths, as in %Ez and %-d, change nothing when reading.
      const auto letter = pattern[0] == '%' ? pattern.find_first_not_of("EO-_:0123456789", 1) : 0;
      if (letter == npos) return false;
      const char directive = letter > 0 ? pattern[letter] : '\0';
      pattern.remove_prefix(letter + 1);
      if (directive != '\0' && !match_directive(directive, pattern.empty() ? outer : pattern)) return false;
    }
    return true;
  }

  bool match_directive(char directive, std::string_view following) {
    if (const auto expansion = expansion_of(directive); !expansion.empty()) return match(expansion, following);
    switch (directive) {
      case 'Y': return read_year();
      case 'f': return read_fraction();
      case 'p':
      case 'P': return read_half_of_day();
      case 'Z': return read_zone_name();
      case 'z': return read_offset();
      case 'I':
      case 'l': twelve_hours_ = true; return read_with_the_c_library('H');
      case 's':
      case 'S': {
        const bool matched = directive == 's' ? read_epoch_seconds() : read_with_the_c_library('S');
        if (matched) read_unasked_fraction(following);
        return matched;
      }
      default: return read_with_the_c_library(directive);
    }
  }

  bool read_with_the_c_library(char directive) {
    static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
    const std::array pattern{'%', directive, '\0'};
    const char* const after = ::strptime_l(rest_.data(), pattern.data(), &fields_, plain);
    if (after == nullptr) return false;
    const auto length = static_cast<std::size_t>(after - rest_.data());
    // In "130" under %H%M, nothing shows where the hours end.
    const bool follows_digit = rest_.size() < text_.size() && is_digit(text_[text_.size() - rest_.size() - 1]);
    if (follows_digit && length == 1 && is_digit(rest_[0])) return false;
    rest_.remove_prefix(length);
    // Most likely %M was meant.
    if (directive == 'm' && month_ != unset && month_ != fields_.tm_mon + 1) return false;
    if (directive == 'y') year_ = fields_.tm_year + 1900;
    if (directive == 'j') day_of_year_ = fields_.tm_yday;
    if (directive == 'm' || directive == 'b' || directive == 'B' || directive == 'h') month_ = fields_.tm_mon + 1;
    if (directive == 'd' || directive == 'e') day_ = fields_.tm_mday;
    return true;
  }

  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_spaces() {
    constexpr std::string_view narrow_space = "\u202f";
    while (skip(' ') || skip('\t')) {
    }
    if (rest_.starts_with(narrow_space)) rest_.remove_prefix(narrow_space.size());
  }

  std::string_view take_digits(std::size_t most) {
    const auto digits = rest_.substr(0, std::min(most, rest_.find_first_not_of("0123456789")));
    rest_.remove_prefix(digits.size());
    return digits;
  }

  static Millis value_of(std::string_view digits) {
    Millis value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  }

  bool read_year() {
    const auto digits = take_digits(4);
    year_ = static_cast<int>(value_of(digits));
    return digits.size() == 4;
  }

  bool read_epoch_seconds() {
    constexpr std::size_t digits_of_year_30000 = 12;
    const auto digits = take_digits(digits_of_year_30000);
    epoch_seconds_ = value_of(digits);
    time_.offset = 0;
    return !digits.empty();
  }

  bool read_fraction() {
    std::string digits{take_digits(npos)};
    if (digits.empty()) return false;
    digits.resize(9, '0');
    fraction_ = value_of(digits);
    return true;
  }

  /// Seconds may have a fraction, unless the pattern has its own use for the mark.
  void read_unasked_fraction(std::string_view following) {
    const bool has_fraction = rest_.size() > 1 && (rest_[0] == '.' || rest_[0] == ',') && is_digit(rest_[1]);
    if (!has_fraction || following.starts_with(rest_[0])) return;
    rest_.remove_prefix(1);
    read_fraction();
  }

  bool read_half_of_day() {
    afternoon_ = same_name(rest_.substr(0, 2), "pm");
    if (!*afternoon_ && !same_name(rest_.substr(0, 2), "am")) return false;
    rest_.remove_prefix(2);
    return true;
  }

  bool read_offset() {
    const bool east = skip('+');
    if (!east && !skip('-')) {
      time_.offset = 0;
      return skip('Z');
    }
    const auto hours = take_digits(2);
    skip(':');
    const Millis minutes = value_of(take_digits(2));
    if (!epoch_seconds_)
      time_.offset = (east ? 1 : -1) * (value_of(hours) * millis_per_hour + minutes * millis_per_minute);
    return !hours.empty() && value_of(hours) < 24 && minutes < 60;
  }

  bool read_zone_name() {
    // Zones that have no abbreviation go by their offset.
    if (rest_.starts_with('+') || rest_.starts_with('-')) return read_offset();
    const bool has_region = rest_.substr(0, rest_.find(' ')).find('/') != npos;
    const auto in_name = [&](char c) {
      return std::isalpha(static_cast<unsigned char>(c)) != 0 || (has_region && c != ' ' && c != ']');
    };
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest_, in_name) - rest_.begin());
    time_.zone = text_.substr(text_.size() - rest_.size(), length);
    rest_.remove_prefix(length);
    return length > 0;
  }

  std::optional<Millis> find_day() {
    if (year_ == unset) {
      time_.year_was_missing = true;
      return start_of_latest_day(month_, day_);
    }
    if (day_of_year_ == unset)
      return month_ == unset && day_ != unset ? std::nullopt
                                              : start_of_day(year_, std::max(month_, 1), std::max(day_, 1));
    const Millis day = start_of_day(year_, 1, 1).value_or(0) + day_of_year_ * (24 * millis_per_hour);
    return day < start_of_day(year_ + 1, 1, 1) ? std::optional{day} : std::nullopt;
  }

  std::optional<Millis> find_hours() const {
    const int hours = fields_.tm_hour;
    if (!afternoon_) return twelve_hours_ ? std::nullopt : std::optional{hours};
    if (hours > 12) return *afternoon_ ? std::optional{hours} : std::nullopt;
    return hours % 12 + (*afternoon_ ? 12 : 0);
  }

  std::string_view text_;
  std::string terminated_;
  std::string_view rest_;
  WrittenTime time_;
  std::tm fields_{};
  int year_ = unset;
  int month_ = unset;
  int day_ = unset;
  int day_of_year_ = unset;
  Nanos fraction_ = 0;
  std::optional<Millis> epoch_seconds_;
  std::optional<bool> afternoon_;
  bool twelve_hours_ = false;
};

/// These directives mean a date only together, which the date library works out.
bool counts_weeks_or_centuries(const std::string& pattern) {
  return std::ranges::any_of(std::array{"%U", "%W", "%V", "%C"},
                             [&](const char* one) { return pattern.find(one) != npos; });
}

std::optional<WrittenTime> read_with_the_date_library(std::string_view text, const std::string& pattern) {
  std::istringstream in{std::string{text}};
  date::local_time<std::chrono::microseconds> local;
  std::string zone;
  std::chrono::minutes offset = std::chrono::minutes::min();
  date::from_stream(in, pattern.c_str(), local, &zone, &offset);
  if (in.fail() || in.peek() != EOF) return std::nullopt;
  return WrittenTime{.local = std::chrono::floor<Duration>(local).time_since_epoch().count(),
                     .offset = offset == std::chrono::minutes::min()
                                   ? std::nullopt
                                   : std::optional{offset.count() * millis_per_minute},
                     .nanos = floor_mod(local.time_since_epoch().count(), 1000) * 1000,
                     .zone = text.substr(text.find(zone), zone.size())};
}

}  // namespace

std::optional<Millis> start_of_day(int year, int month, int day) {
  if (month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::year{year}, std::chrono::month{static_cast<unsigned>(month)},
                                         std::chrono::day{static_cast<unsigned>(day)}};
  return date.ok() ? std::optional{millis(std::chrono::sys_days{date})} : std::nullopt;
}

std::optional<Millis> start_of_latest_day(int month, int day) {
  using namespace std::chrono;
  constexpr int years_between_leap_days = 8;
  // Somewhere it is that much later already.
  const sys_seconds latest_local = sys_seconds{seconds{std::time(nullptr)}} + hours{14};
  const int this_year = static_cast<int>(year_month_day{floor<days>(latest_local)}.year());
  for (int year = this_year; year >= this_year - years_between_leap_days; --year) {
    if (const auto start = start_of_day(year, month, day); start && *start <= millis(latest_local)) return start;
  }
  return std::nullopt;
}

std::optional<WrittenTime> read_by_pattern(std::string_view text, const std::string& pattern) {
  return counts_weeks_or_centuries(pattern) ? read_with_the_date_library(text, pattern)
                                            : PatternReader{text}.read(pattern);
}

}  // namespace weir::detail
