#include "column_value_parser.hpp"

#include <fmt/format.h>

#include <boost/beast/core/detail/base64.hpp>
#include <cmath>

#include "core/src/decimal_text.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr Millis millis_in_a_day = 86'400'000;

std::optional<int> digits_to_nanos(const TextFormat& spelling) {
  if (!spelling.time_format.empty()) return std::nullopt;
  return 9 - 3 * static_cast<int>(spelling.time_unit);
}

ValueError out_of_range(const Column& column, std::string_view text) {
  return {fmt::format("is out of range for {}: {}", column.type().or_null().text(), quote(text))};
}

void append_exactly(const ScaledDecimal& number, std::string_view text, Column& column) {
  const DataType& type = column.type();
  const Int128 bound = power_of_ten(type.precision());
  if (number.too_large || number.value >= bound || number.value <= -bound) throw out_of_range(column, text);
  if (number.rounded)
    throw ValueError{fmt::format("has more decimal places than {} holds: {}", type.or_null().text(), quote(text))};
  column.append(number.value);
}

template <class T>
T divide_down(T value, T divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// Appends a TIME or a timestamp, cut to its precision.
void append_instant(ValueParser::PreciseTime time, std::string_view text, Column& column) {
  const DataType& type = column.type();
  if (type.precision() == 3) return column.append_integer(time.millis);
  const std::int64_t per_milli = type.ticks_per_second() / 1000;
  const auto step = type.ticks_per_second() / static_cast<std::int64_t>(power_of_ten(type.precision()));
  const Int128 ticks = Int128{time.millis} * per_milli + time.nanos / (nanos_per_milli / per_milli);
  if (ticks < min_time + step - 1 || ticks > max_time) throw out_of_range(column, text);
  column.append_integer(divide_down(static_cast<std::int64_t>(ticks), step) * step);
}

void append_epoch_nanos(const ScaledDecimal& nanos, std::string_view text, Column& column) {
  const auto millis = divide_down<Int128>(nanos.value, nanos_per_milli);
  if (nanos.too_large || millis < min_time || millis > max_time) throw out_of_range(column, text);
  const auto rest = static_cast<Nanos>(nanos.value - millis * nanos_per_milli);
  append_instant({static_cast<Millis>(millis), rest}, text, column);
}

template <class T>
void append_stored(const ValueParser& values, Number number, Column& column) {
  T value = 0;
  values.store(number, type_info<T>(), &value);
  column.append(value);
}

}  // namespace

ColumnValueParser::ColumnValueParser(const TextFormat& spelling)
    : values_{spelling},
      usual_times_{TextFormat{}},
      patterned_times_{TextFormat{.time_format = spelling.time_format}},
      decimal_comma_{spelling.decimal_mark == DecimalMark::comma},
      epoch_digits_{digits_to_nanos(spelling)} {}

bool ColumnValueParser::needs_digits(const DataType& type) {
  return type.id() == TypeId::decimal || (type.is_timestamp() && type.precision() > 3);
}

void ColumnValueParser::append_null(Column& column) {
  if (!column.type().nullable()) throw ValueError{"is null, but its type is " + column.type().text()};
  column.append_null();
}

void ColumnValueParser::append_text(std::string_view text, Column& column) {
  if (column.layout() != Layout::text && column.type().nullable() && spells_null(text)) return column.append_null();
  switch (column.type().id()) {
    case TypeId::character:
    case TypeId::varchar: return column.append_text(text);
    case TypeId::binary:
    case TypeId::varbinary: return append_bytes(text, column);
    case TypeId::boolean: return column.append_boolean(text == "true" || (text != "false" && parse_boolean(text)));
    case TypeId::float32:
    case TypeId::float64: return append_floating(text, column);
    case TypeId::decimal: return append_decimal(text, column);
    case TypeId::date: return append_date(text, column);
    case TypeId::time: return append_time_of_day(text, column);
    case TypeId::timestamp:
    case TypeId::timestamp_ltz: return append_timestamp(text, column);
    case TypeId::tinyint:
    case TypeId::smallint:
    case TypeId::integer:
    case TypeId::bigint:
    case TypeId::interval_year_month:
    case TypeId::interval_day_time: return append_number(values_.parse_number(text), column);
    default: throw ValueError{fmt::format("is not of the type {}: {}", column.type().text(), quote(text))};
  }
}

void ColumnValueParser::append_number(Number number, Column& column) {
  switch (column.type().id()) {
    case TypeId::tinyint: return append_stored<std::int8_t>(values_, number, column);
    case TypeId::smallint: return append_stored<std::int16_t>(values_, number, column);
    case TypeId::integer:
    case TypeId::interval_year_month: return append_stored<std::int32_t>(values_, number, column);
    case TypeId::bigint:
    case TypeId::interval_day_time: return append_stored<std::int64_t>(values_, number, column);
    case TypeId::float64: return column.append(number.real);
    case TypeId::float32:
      if (std::isinf(static_cast<float>(number.real))) throw out_of_range(column, to_json(number));
      return column.append(static_cast<float>(number.real));
    case TypeId::decimal: {
      const DataType& type = column.type();
      const Int128 bound = power_of_ten(type.precision() - type.scale());
      const bool fits = number.whole && number.integer < bound && number.integer > -bound;
      if (fits) return column.append(number.integer * power_of_ten(type.scale()));
      break;
    }
    default: break;
  }
  const std::string digits = to_json(number);
  if (column.type().is_timestamp() || column.type().id() == TypeId::decimal) append_digits(digits, column);
  else append_text(digits, column);
}

void ColumnValueParser::append_digits(std::string_view digits, Column& column) {
  if (column.type().id() == TypeId::decimal)
    append_exactly(parse_decimal(digits, column.type().scale()).value(), digits, column);
  else if (epoch_digits_) append_epoch_nanos(parse_decimal(digits, *epoch_digits_).value(), digits, column);
  else append_timestamp(digits, column);
}

void ColumnValueParser::append_decimal(std::string_view text, Column& column) const {
  const int scale = column.type().scale();
  auto number = decimal_comma_ ? std::nullopt : parse_decimal(text, scale);
  if (!number) number = parse_decimal(values_.plain_spelling(text), scale);
  if (!number) throw ValueError{"is not a number: " + quote(text)};
  append_exactly(*number, text, column);
}

void ColumnValueParser::append_floating(std::string_view text, Column& column) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  double special = 0;
  if (text == "NaN") special = std::numeric_limits<double>::quiet_NaN();
  else if (text == "Infinity") special = infinity;
  else if (text == "-Infinity") special = -infinity;
  else return append_number(values_.parse_number(text), column);
  if (column.type().id() == TypeId::float32) column.append(static_cast<float>(special));
  else column.append(special);
}

void ColumnValueParser::append_date(std::string_view text, Column& column) const {
  const bool iso = text.size() == 10 && text[4] == '-';
  const Millis time = (iso ? usual_times_ : patterned_times_).parse_time(text);
  if (time % millis_in_a_day != 0) throw ValueError{"is not a date, such as 2024-01-31: " + quote(text)};
  if (!std::in_range<std::int32_t>(time / millis_in_a_day)) throw out_of_range(column, text);
  column.append_integer(time / millis_in_a_day);
}

void ColumnValueParser::append_time_of_day(std::string_view text, Column& column) {
  const auto refusal = [&] { return ValueError{"is not a time of day, such as 13:45:00: " + quote(text)}; };
  if (text.find_first_of("+-") != npos) throw refusal();
  scratch_.assign("1970-01-01T").append(text);
  ValueParser::PreciseTime time;
  try {
    time = usual_times_.parse_precise_time(scratch_);
  } catch (const ValueError&) {
    throw refusal();
  }
  if (time.millis >= millis_in_a_day) throw refusal();
  append_instant(time, text, column);
}

void ColumnValueParser::append_timestamp(std::string_view text, Column& column) const {
  // ValueParser keeps only the milliseconds of an epoch number. It also words the refusal of one with an exponent.
  if (epoch_digits_ && needs_digits(column.type()) && text.find_first_of("eE") == npos) {
    if (const auto nanos = parse_decimal(text, *epoch_digits_)) return append_epoch_nanos(*nanos, text, column);
  }
  append_instant(values_.parse_precise_time(text), text, column);
}

void ColumnValueParser::append_bytes(std::string_view base64, Column& column) {
  const std::string_view digits = base64.substr(0, base64.find_last_not_of('=') + 1);
  scratch_.resize(digits.size());
  const auto [written, read] = boost::beast::detail::base64::decode(scratch_.data(), digits.data(), digits.size());
  if (read != digits.size() || digits.size() % 4 == 1 || base64.size() > digits.size() + 2)
    throw ValueError{"is not Base64: " + quote(base64)};
  column.append_text({scratch_.data(), written});
}

}  // namespace weir::detail
