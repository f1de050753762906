#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "text.hpp"
#include "value_parser.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr Millis minute = 60'000;
constexpr Millis hour = 60 * minute;

/// A time as it is written: on some wall clock, with that clock's offset if the text gives one.
struct WrittenTime {
  Millis local = 0;
  std::optional<Millis> offset;
  /// Past the millisecond.
  Nanos nanos = 0;
};

/// Reads the usual spellings in one pass; date::parse takes a microsecond for each.
class Scanner {
public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  std::optional<WrittenTime> read() {
    const auto day = read_date();
    if (!day) return std::nullopt;
    WrittenTime time{millis(*day), {}};
    if (rest_.empty()) return time;
    skip(',');
    if (!skip('T') && !skip('t') && !skip(':') && !skip_spaces()) return std::nullopt;
    const auto of_day = read_clock();
    if (!of_day || !read_offset(time.offset) || !rest_.empty()) return std::nullopt;
    time.local += *of_day;
    time.nanos = nanos_;
    return time;
  }

  /// The text began with a day and a month in an order that it does not reveal.
  bool ambiguous() const { return ambiguous_; }

private:
  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool skip_spaces() {
    const auto before = rest_.size();
    while (skip(' ') || skip_word("\u202f")) {
    }
    return rest_.size() < before;
  }

  bool skip_word(std::string_view word) {
    const auto same = [](char a, char b) { return (a | 0x20) == (b | 0x20); };
    if (rest_.size() < word.size() || !std::equal(word.begin(), word.end(), rest_.begin(), same)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Reads up to `most` digits; -1 if there is none.
  int number(std::size_t most) {
    int value = 0;
    const std::size_t available = std::min(most, rest_.size());
    for (digits_ = 0; digits_ < available && is_digit(rest_[digits_]); ++digits_)
      value = value * 10 + (rest_[digits_] - '0');
    rest_.remove_prefix(digits_);
    return digits_ > 0 ? value : -1;
  }

  int month_name() {
    int month = 0;
    for (const std::string_view name : {"january", "february", "march", "april", "may", "june", "july", "august",
                                        "september", "october", "november", "december"}) {
      ++month;
      if (skip_word(name) || skip_word(name.substr(0, 3))) return month;
    }
    return -1;
  }

  void skip_weekday() {
    for (const std::string_view name : {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) {
      if (skip_word(name) || skip_word(name.substr(0, 3))) skip_separators();
    }
  }

  void skip_separators() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" ,-./"), rest_.size())); }

  static std::optional<std::chrono::sys_days> make_date(int year, int month, int day) {
    const std::chrono::year_month_day date{std::chrono::year{year}, std::chrono::month{static_cast<unsigned>(month)},
                                           std::chrono::day{static_cast<unsigned>(day)}};
    return month > 0 && day > 0 && day <= 31 && date.ok() ? std::optional{std::chrono::sys_days{date}} : std::nullopt;
  }

  std::optional<std::chrono::sys_days> with_year(int month, int day) {
    skip_separators();
    const int year = number(4);
    return digits_ == 4 ? make_date(year, month, day) : std::nullopt;
  }

  std::optional<std::chrono::sys_days> read_date() {
    int first = number(4);
    if (digits_ == 4) {
      const bool separated = skip('-') || skip('/') || skip('.');
      const int month = number(2);
      if (separated && !skip('-') && !skip('/') && !skip('.')) return std::nullopt;
      return make_date(first, month, number(2));
    }
    if (first < 0) {
      skip_weekday();
      if (const int month = month_name(); month > 0) {
        skip_separators();
        return with_year(month, number(2));
      }
      first = number(2);
    }
    const bool dotted = rest_.starts_with('.');
    skip_separators();
    if (const int month = month_name(); month > 0) return with_year(month, first);
    const int second = number(2);
    const bool year_follows = rest_.starts_with('/') || rest_.starts_with('-');
    ambiguous_ = !dotted && first > 0 && second > 0 && year_follows;
    return dotted ? with_year(second, first) : std::nullopt;
  }

  std::optional<Millis> read_clock() {
    int hours = number(2);
    const bool colons = skip(':');
    const int minutes = number(2);
    if (digits_ != 2) return std::nullopt;
    const int seconds = colons ? (skip(':') ? number(2) : 0) : std::max(number(2), 0);
    int fraction = 0;
    if (skip('.') || skip(',')) {
      fraction = number(3);
      for (auto scale = digits_; scale < 3; ++scale) fraction *= 10;
      for (Nanos place = nanos_per_milli / 10; !rest_.empty() && is_digit(rest_.front()); place /= 10)
        nanos_ += number(1) * place;
    }
    skip_spaces();
    if (const bool morning = skip_word("am"); morning || skip_word("pm")) {
      if (hours < 1 || hours > 12) return std::nullopt;
      hours = hours % 12 + (morning ? 0 : 12);
    }
    const bool all_read = hours >= 0 && seconds >= 0 && fraction >= 0;
    if (!all_read || minutes > 59 || seconds > 60) return std::nullopt;
    const Millis of_day = hours * hour + minutes * minute + Millis{seconds} * 1000 + fraction;
    return hours < 24 || of_day == 24 * hour ? std::optional{of_day} : std::nullopt;
  }

  /// After an offset the zone's name adds nothing: Java's [Europe/Paris], Go's CET.
  void skip_zone_name() {
    const bool spaced = skip_spaces();
    const auto capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    const bool bracketed = rest_.starts_with('[') && rest_.ends_with(']');
    if (bracketed || (spaced && rest_.size() >= 3 && std::ranges::all_of(rest_, capital))) rest_ = {};
  }

  bool read_offset(std::optional<Millis>& offset) {
    skip_spaces();
    if (skip_word("z") || skip_word("utc") || skip_word("gmt")) offset = 0;
    const bool east = skip('+');
    if (!east && !skip('-')) return true;
    const int hours = number(2);
    skip(':');
    const int minutes = rest_.empty() ? 0 : number(2);
    offset = (east ? 1 : -1) * (hours * hour + minutes * minute);
    skip_zone_name();
    return hours >= 0 && hours <= 23 && minutes >= 0 && minutes <= 59;
  }

  std::string_view rest_;
  std::size_t digits_ = 0;
  Nanos nanos_ = 0;
  bool ambiguous_ = false;
};

std::optional<WrittenTime> read_by_pattern(std::string_view text, const std::string& pattern) {
  std::istringstream in{std::string{text}};
  date::local_time<std::chrono::microseconds> local;
  std::chrono::minutes offset = std::chrono::minutes::min();
  date::from_stream(in, pattern.c_str(), local, static_cast<std::string*>(nullptr), &offset);
  if (in.fail() || in.peek() != EOF) return std::nullopt;
  return WrittenTime{std::chrono::floor<Duration>(local).time_since_epoch().count(),
                     offset == std::chrono::minutes::min() ? std::nullopt : std::optional{offset.count() * minute},
                     floor_mod(local.time_since_epoch().count(), 1000) * 1000};
}

}  // namespace

Millis ValueParser::epoch_time(Number number) const {
  const Millis per_milli = time_unit_ == TimeUnit::nanoseconds    ? 1'000'000
                           : time_unit_ == TimeUnit::microseconds ? 1000
                                                                  : 1;
  const Millis factor = time_unit_ == TimeUnit::seconds ? 1000 : 1;
  const double exact = number.real * static_cast<double>(factor) / static_cast<double>(per_milli);
  if (std::abs(exact) > 0x1p61)
    throw ValueError{fmt::format("is too far from the present to be a time: {}. Check --time-unit", number.real)};
  // The nudge keeps 1.001 s, which a double holds as 1.000999..., at 1001 ms.
  if (!number.whole) return static_cast<Millis>(std::floor(exact + 4e-4));
  return per_milli == 1 ? number.integer * factor : (number.integer - floor_mod(number.integer, per_milli)) / per_milli;
}

ValueParser::PreciseTime ValueParser::parse_precise_time(std::string_view text) const {
  const auto resolve = [&](WrittenTime time) {
    return PreciseTime{time.offset ? time.local - *time.offset : zone_.from_local(time.local), time.nanos};
  };
  text = trim(text);
  if (!time_format_.empty()) {
    if (const auto time = read_by_pattern(text, time_format_)) return resolve(*time);
    throw ValueError{fmt::format("does not match --time-format {}: {}", quote(time_format_), quote(text))};
  }
  const char* const end = text.data() + text.size();
  const bool dashed_date = text.size() > 4 && text[4] == '-';
  if (std::int64_t whole = 0;
      !dashed_date && std::from_chars(text.data(), end, whole) == std::from_chars_result{end, {}})
    return {epoch_time(Number::of(whole))};
  Scanner scanner{text};
  if (const auto time = scanner.read()) return resolve(*time);
  if (scanner.ambiguous()) {
    throw ValueError{"has a date whose day and month could be either way round: " + quote(text) +
                     ". Say which with --time-format, such as '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'"};
  }
  // A spreadsheet's 1.41563E+12 has lost its last digits, and would land in the wrong window.
  if (text.find_first_of("eE") != std::string_view::npos && text.size() < 18 &&
      text.find_first_not_of("0123456789.,+eE") == std::string_view::npos) {
    throw ValueError{"is a time that was rounded to scientific notation: " + quote(text) +
                     ". Save the column with all its digits"};
  }
  std::optional<Number> number;
  try {
    number = parse_number(text);
  } catch (const ValueError&) {
    throw ValueError{"is not a time: " + quote(text) +
                     ". Weir reads ISO 8601 and epoch numbers; give --time-format for other spellings"};
  }
  return {epoch_time(*number)};
}

}  // namespace weir::detail
