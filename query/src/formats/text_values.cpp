#include "text_values.hpp"

#include <fmt/format.h>

#include <charconv>

#include "formats/src/column_text.hpp"
#include "formats/src/text.hpp"
#include "query/src/types/conversions.hpp"
#include "query/src/types/decimals.hpp"
#include "query/src/types/time_text.hpp"
#include "query/src/types/unicode.hpp"
#include "weir/detail/text_words.hpp"

namespace weir::detail::query {
namespace {

[[noreturn]] void refuse_text(std::string_view text, const Column& column, std::string_view advice = {}) {
  throw ValueError{fmt::format("is no {}: {}{}", column.type().text(), quote(text), advice)};
}

template <class T>
void append_number(std::string_view text, Column& column) {
  T number{};
  if (std::from_chars(text.begin(), text.end(), number) == std::from_chars_result{text.end(), {}})
    return column.append(number);
  try {
    if constexpr (std::integral<T>) column.append_integer(text_to_integer(text, column.type(), /*cut_fraction=*/false));
    else column.append(static_cast<T>(text_to_real(text, column.type())));
  } catch (const ValueError&) {
    refuse_text(text, column);
  }
}

void append_timestamp(std::string_view text, Column& column, char separator) {
  const DataType& type = column.type();
  std::string_view local = text;
  if (type.id() == TypeId::timestamp_ltz) {
    if (!text.ends_with('Z')) refuse_text(text, column, ". It must be in UTC, and end with Z");
    local.remove_suffix(1);
  }
  if (const auto usual = read_usual_timestamp(local, separator); usual && type.precision() == 3)
    return column.append(*usual);
  if (const auto moment = read_timestamp(trim(local), separator)) return column.append(moment->stored_as(type));
  const bool other_standard = read_timestamp(local, separator == 'T' ? ' ' : 'T').has_value();
  refuse_text(text, column, other_standard ? ". In JSON, 'timestamp-format.standard' says whether there is a T" : "");
}

void append_moment(std::optional<Moment> moment, std::string_view text, Column& column) {
  if (!moment) refuse_text(text, column);
  column.append_integer(moment->stored_as(column.type()));
}

bool append_decimal(std::string_view text, Column& column) {
  try {
    const auto decimal = text_to_decimal(text, column.type());
    if (decimal) column.append(*decimal);
    else column.append_null();
    return decimal.has_value();
  } catch (const ValueError&) {
    refuse_text(text, column);
  }
}

}  // namespace

std::optional<Millis> read_usual_timestamp(std::string_view text, char separator) {
  constexpr std::string_view shape = "0000-00-00 00:00:00.000";
  if (text.size() < 19 || text.size() == 20 || text.size() > shape.size() || text[10] != separator) return std::nullopt;
  std::array<char, 24> own{"0000-00-00 00:00:00.000"};
  std::memcpy(own.data(), text.data(), text.size());
  // Each byte becomes a digit's value, or zero for a sign.
  std::array<std::uint8_t, 24> digits;
  bool fits = true;
  for (std::size_t word = 0; word < 3; ++word) {
    constexpr const char* room =
        "\x76\x76\x76\x76\x7f\x76\x76\x7f\x76\x76\x7f\x76\x76\x7f\x76\x76\x7f\x76\x76\x7f\x76\x76\x76\x7f";
    const std::uint64_t separator_fix = word == 1 ? std::uint64_t{static_cast<std::uint8_t>(separator ^ ' ')} << 16 : 0;
    const std::uint64_t values = word_at(own.data() + 8 * word) ^ word_at(shape.data() + 8 * word) ^ separator_fix;
    fits = fits && ((values | (values + word_at(room + 8 * word))) & top_bits) == 0;
    std::memcpy(digits.data() + 8 * word, &values, 8);
  }
  const auto two = [&](std::size_t at) -> unsigned { return digits[at] * 10 + digits[at + 1]; };
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(two(0) * 100 + two(2))),
                                         std::chrono::month{two(5)}, std::chrono::day{two(8)}};
  if (!fits || !date.ok() || two(11) > 23 || two(14) > 59 || two(17) > 59) return std::nullopt;
  return std::chrono::sys_days{date}.time_since_epoch().count() * day_length +
         ((two(11) * 60 + two(14)) * 60 + two(17)) * 1000 + two(20) * 10 + digits[22];
}

bool append_parsed(std::string_view text, Column& column, char time_separator) {
  switch (column.type().id()) {
    case TypeId::character:
    case TypeId::varchar: column.append_text(text); break;
    case TypeId::binary:
    case TypeId::varbinary: column.append_text(from_base64(text)); break;
    case TypeId::boolean: column.append_boolean(text == "true" || same_name(text, "true")); break;
    case TypeId::tinyint: append_number<std::int8_t>(text, column); break;
    case TypeId::smallint: append_number<std::int16_t>(text, column); break;
    case TypeId::integer:
    case TypeId::interval_year_month: append_number<std::int32_t>(text, column); break;
    case TypeId::bigint:
    case TypeId::interval_day_time: append_number<std::int64_t>(text, column); break;
    case TypeId::float32: append_number<float>(text, column); break;
    case TypeId::float64: append_number<double>(text, column); break;
    case TypeId::decimal: return append_decimal(text, column);
    case TypeId::date: append_moment(read_date(trim(text)), text, column); break;
    case TypeId::time: append_moment(read_time(trim(text)), text, column); break;
    case TypeId::timestamp:
    case TypeId::timestamp_ltz: append_timestamp(text, column, time_separator); break;
    default: refuse_text(text, column);
  }
  return true;
}

void write_plain(std::string& out, const Column& column, std::size_t row, char time_separator) {
  const std::size_t start = out.size();
  write_text(out, column, row);
  if (column.type().is_timestamp()) out[out.find(' ', start)] = time_separator;
}

std::string decimal_overflow(std::string_view text, const DataType& type) {
  return fmt::format("does not fit {}: {}", type.text(), quote(text));
}

}  // namespace weir::detail::query
