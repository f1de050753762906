#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "text.hpp"
#include "value_parser.hpp"
#include "weir/error.hpp"
#include "written_time.hpp"

namespace weir::detail {
namespace {

/// Reads the usual spellings in one pass; date::parse takes a microsecond for each.
class Scanner {
public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  std::optional<WrittenTime> read() {
    const auto day = read_date();
    if (!day) return std::nullopt;
    WrittenTime time{.local = *day, .year_was_missing = year_was_missing_};
    if (rest_.empty()) return time;
    skip(',');
    if (!skip('T') && !skip('t') && !skip(':') && !skip_spaces()) return std::nullopt;
    const auto of_day = read_clock();
    if (!of_day || !read_offset(time.offset)) return std::nullopt;
    time.zone = take_zone_name();
    if (!rest_.empty()) return std::nullopt;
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

  std::optional<Millis> with_year(int month, int day) {
    const auto after_day = rest_;
    skip_separators();
    const int year = number(4);
    if (digits_ == 4) return start_of_day(year, month, day);
    // As in syslog, the time of day may follow at once.
    year_was_missing_ = after_day.starts_with(' ') && rest_.starts_with(':');
    rest_ = after_day;
    return year_was_missing_ ? start_of_latest_day(month, day) : std::nullopt;
  }

  std::optional<Millis> read_date() {
    int first = number(4);
    if (digits_ == 4) {
      const bool separated = skip('-') || skip('/') || skip('.');
      const int month = number(2);
      if (separated && !skip('-') && !skip('/') && !skip('.')) return std::nullopt;
      return start_of_day(first, month, number(2));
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
    const bool has_seconds = colons ? skip(':') : !rest_.empty() && is_digit(rest_.front());
    const int seconds = has_seconds ? number(2) : 0;
    int fraction = 0;
    if (skip('.') || skip(',')) {
      fraction = number(3);
      for (auto scale = digits_; scale < 3; ++scale) fraction *= 10;
      for (Nanos place = nanos_per_milli / 10; !rest_.empty() && is_digit(rest_.front()); place /= 10)
        nanos_ += number(1) * place;
    }
    // To ISO 8601, 10:30.5 is half a minute past 10:30. To a spreadsheet it is minutes and seconds.
    if (!has_seconds && (fraction != 0 || nanos_ != 0)) return std::nullopt;
    skip_spaces();
    if (const bool morning = skip_word("am"); morning || skip_word("pm")) {
      if (hours < 1 || hours > 12) return std::nullopt;
      hours = hours % 12 + (morning ? 0 : 12);
    }
    const bool all_read = hours >= 0 && seconds >= 0 && fraction >= 0;
    if (!all_read || minutes > 59 || seconds > 60) return std::nullopt;
    const Millis of_day = hours * millis_per_hour + minutes * millis_per_minute + Millis{seconds} * 1000 + fraction;
    return hours < 24 || of_day == 24 * millis_per_hour ? std::optional{of_day} : std::nullopt;
  }

  /// Java's [Europe/Paris], or a name after a space.
  std::string_view take_zone_name() {
    skip_spaces();
    const auto capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    const bool bracketed = rest_.starts_with('[') && rest_.ends_with(']');
    const bool abbreviation = rest_.size() >= 3 && std::ranges::all_of(rest_, capital);
    const bool with_region = !rest_.empty() && capital(rest_[0]) && rest_.find('/') != npos && rest_.find(' ') == npos;
    if (!bracketed && !abbreviation && !with_region) return {};
    const auto name = bracketed ? rest_.substr(1, rest_.size() - 2) : rest_;
    rest_ = {};
    return name;
  }

  bool read_offset(std::optional<Millis>& offset) {
    skip_spaces();
    if (skip_word("z") || skip_word("utc") || skip_word("gmt")) offset = 0;
    const bool east = skip('+');
    if (!east && !skip('-')) return true;
    const int hours = number(2);
    skip(':');
    const int minutes = rest_.empty() || !is_digit(rest_[0]) ? 0 : number(2);
    offset = (east ? 1 : -1) * (hours * millis_per_hour + minutes * millis_per_minute);
    return hours >= 0 && hours <= 23 && minutes >= 0 && minutes <= 59;
  }

  std::string_view rest_;
  std::size_t digits_ = 0;
  Nanos nanos_ = 0;
  bool ambiguous_ = false;
  bool year_was_missing_ = false;
};

/// Reads 17 digits like 20240304160607123, which as milliseconds would be in the year 643,359.
std::optional<Millis> compact_local_time(Millis digits) {
  if (digits < 19'000'000'000'000'000 || digits >= 22'000'000'000'000'000) return std::nullopt;
  const std::string text = std::to_string(digits);
  const auto time = read_by_pattern(text, "%Y%m%d%H%M%S%f");
  return time ? std::optional{time->local} : std::nullopt;
}

}  // namespace

Millis ValueParser::epoch_time(Number number) const {
  if (time_unit_ == TimeUnit::milliseconds && number.whole) {
    if (const auto local = compact_local_time(number.integer)) return resolve({.local = *local}, {}).millis;
  }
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

Millis ValueParser::offset_in_zone(const WrittenTime& time, std::string_view text) const {
  if (time.zone == "UTC" || time.zone == "GMT" || time.zone == "Z") return 0;
  const bool has_region = time.zone.find('/') != npos;
  if (!time.zone.empty() && !has_region) {
    if (const auto offset = zone_.offset_called(time.zone, time.local)) return *offset;
    throw ValueError{
        fmt::format("is not a time by itself: {}. A short name such as {} means different zones in different places. "
                    "Say which is meant with --time-zone, such as Europe/Berlin for CET and CEST",
                    quote(text), quote(time.zone))};
  }
  TimeZone zone = zone_;
  try {
    if (has_region) zone = TimeZone{std::string{time.zone}};
  } catch (const UsageError&) {
    throw ValueError{"has a zone that is not known: " + quote(text)};
  }
  const auto [instant, repeated] = zone.resolve(time.local);
  if (const Millis hour = time.local - floor_mod(time.local, millis_per_hour);
      repeated && hour != repeated_hour_warned_of_) {
    repeated_hour_warned_of_ = hour;
    warn_once(fmt::format(
        "the local hour from {:.16} occurs twice, as the clocks go back, and times in it do not say which is "
        "meant. All are read as the first. Write an offset or the zone's short name with each time.",
        format_time(timestamp(hour))));
  }
  return time.local - instant;
}

ValueParser::PreciseTime ValueParser::resolve(const WrittenTime& time, std::string_view text) const {
  if (time.year_was_missing && !warned_of_year_) {
    warned_of_year_ = true;
    warn_once("the times have no year. Each is read in the latest year that does not put it in the future.");
  }
  // After an offset the zone's name adds nothing.
  return {time.local - (time.offset ? *time.offset : offset_in_zone(time, text)), time.nanos};
}

ValueParser::PreciseTime ValueParser::parse_precise_time(std::string_view text) const {
  text = trim(text);
  if (!time_format_.empty()) {
    if (const auto time = read_by_pattern(text, time_format_)) return resolve(*time, text);
    throw ValueError{fmt::format("does not match --time-format {}: {}", quote(time_format_), quote(text))};
  }
  const char* const end = text.data() + text.size();
  const bool dashed_date = text.size() > 4 && text[4] == '-';
  if (std::int64_t whole = 0;
      !dashed_date && std::from_chars(text.data(), end, whole) == std::from_chars_result{end, {}})
    return {epoch_time(Number::of(whole))};
  Scanner scanner{text};
  if (const auto time = scanner.read()) return resolve(*time, text);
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
