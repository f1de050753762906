#include "conversions.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "core/src/decimal_text.hpp"
#include "decimals.hpp"
#include "formats/src/text.hpp"
#include "time_text.hpp"
#include "type_rules.hpp"
#include "unicode.hpp"
#include "weir/error.hpp"

namespace weir::detail::query {
namespace {

ValueError not_a(const DataType& type, std::string_view text) {
  return {fmt::format("{} is not a value of the type {}", quote(text), type.text())};
}

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// As in Java, it stops at the limits of INT or BIGINT, and then narrows.
std::int64_t real_to_integer(double real, const DataType& type) {
  if (std::isnan(real)) return 0;
  if (type.id() != TypeId::bigint)
    return wrap_integer(static_cast<std::int64_t>(std::clamp<double>(real, INT32_MIN, INT32_MAX)), type);
  return real >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(std::max(real, -0x1p63));
}

double narrowed(double real, const DataType& type) {
  return type.id() == TypeId::float32 ? static_cast<float>(real) : real;
}

Conversion number_to_number(const DataType& from, const DataType& to) {
  if (is_floating(from)) {
    if (is_floating(to)) return [to](const Value& value) -> Value { return narrowed(value.real(), to); };
    if (is_integer(to)) return [to](const Value& value) -> Value { return real_to_integer(value.real(), to); };
    return [to](const Value& value) -> Value { return double_to_decimal(value.real(), to); };
  }
  return [from, to](const Value& value) -> Value {
    const Int128 whole = is_decimal(from)               ? value.decimal()
                         : from.id() == TypeId::boolean ? static_cast<int>(value.boolean())
                                                        : value.integer();
    if (is_decimal(to)) return fit_decimal({whole, from.scale()}, to);
    if (is_integer(to)) return wrap_integer(static_cast<std::int64_t>(whole / power_of_ten(from.scale())), to);
    return narrowed(decimal_to_double({whole, from.scale()}), to);
  };
}

bool text_to_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "t" || word == "yes" || word == "y" || word == "1") return true;
  if (word == "false" || word == "f" || word == "no" || word == "n" || word == "0") return false;
  throw not_a(DataType::boolean(), text);
}

Conversion from_text(const DataType& to, const Zone& zone) {
  if (is_integer(to))
    return [to](const Value& text) -> Value { return text_to_integer(text.text(), to, /*cut_fraction=*/true); };
  if (is_floating(to)) return [to](const Value& text) -> Value { return text_to_real(text.text(), to); };
  if (is_decimal(to)) return [to](const Value& text) -> Value { return text_to_decimal(text.text(), to); };
  if (to.id() == TypeId::boolean) return [](const Value& text) -> Value { return text_to_boolean(text.text()); };
  if (!is_moment(to)) return {};
  return [to, zone](const Value& value) -> Value {
    const std::string_view text = trim(value.text());
    auto moment = to.id() == TypeId::date   ? read_date(text)
                  : to.id() == TypeId::time ? read_time(text)
                                            : read_timestamp(text);
    if (!moment) throw not_a(to, value.text());
    if (to.id() == TypeId::timestamp_ltz) moment->millis = zone.from_local(moment->millis);
    return moment->stored_as(to);
  };
}

Conversion moment_to_moment(const DataType& from, const DataType& to, const Zone& zone) {
  if (from.id() != to.id() && !from.is_timestamp() && !to.is_timestamp()) return {};
  return [from, to, zone](const Value& value) -> Value {
    Moment moment = Moment::of(value.integer(), from);
    if (from.id() == TypeId::timestamp_ltz && to.id() != from.id()) moment.millis = zone.to_local(moment.millis);
    if (to.id() == TypeId::timestamp_ltz && to.id() != from.id()) moment.millis = zone.from_local(moment.millis);
    return moment.stored_as(to);
  };
}

Conversion part_by_part(const DataType& from, const DataType& to, const Zone& zone) {
  if (from.id() != to.id() || from.fields().size() != to.fields().size()) return {};
  std::vector<Conversion> parts;
  for (const Field& field : from.fields()) {
    parts.push_back(find_conversion(field.type, to.fields()[parts.size()].type, zone));
    if (!parts.back()) return {};
  }
  const auto part = [parts](std::size_t index, const Value& value) {
    return value.is_null() ? value : parts[index](value);
  };
  const auto fields = [part](const Value& row) -> Value {
    Value::List converted;
    for (const Value& field : row.items()) converted.push_back(part(converted.size(), field));
    return converted;
  };
  if (from.id() == TypeId::row) return fields;
  return [part, fields, pairs = is_map(from)](const Value& list) -> Value {
    Value::List converted;
    for (const Value& item : list.items()) converted.push_back(pairs ? fields(item) : part(0, item));
    return converted;
  };
}

std::string interval_text(std::int64_t length, const DataType& type) {
  const char sign = length < 0 ? '-' : '+';
  length = std::abs(length);
  if (type.id() == TypeId::interval_year_month) return fmt::format("{}{}-{:02}", sign, length / 12, length % 12);
  std::string text = fmt::format("{}{} ", sign, length / day_length);
  write_moment(text, {length % day_length}, DataType::time(3));
  return text;
}

std::string nested_text(const Value& value, const DataType& type, const Zone& zone) {
  const auto fields = type.fields();
  std::vector<std::string> parts;
  for (const Value& item : value.items()) {
    if (is_map(type))
      parts.push_back(text_of(item.items()[0], fields[0].type, zone) + '=' +
                      text_of(item.items()[1], fields[1].type, zone));
    else parts.push_back(text_of(item, fields[type.id() == TypeId::row ? parts.size() : 0].type, zone));
  }
  const std::string_view brackets = is_map(type) ? "{}" : type.id() == TypeId::row ? "()" : "[]";
  return fmt::format("{}{}{}", brackets[0], fmt::join(parts, ", "), brackets[1]);
}

}  // namespace

std::int64_t wrap_integer(std::int64_t number, const DataType& type) {
  const auto unused_bits = 64 - 8 * type.width();
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(number) << unused_bits) >> unused_bits;
}

std::int64_t text_to_integer(std::string_view text, const DataType& type, bool cut_fraction) {
  const std::string_view digits = without_plus(trim(text));
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  std::string_view rest{end, digits.end()};
  if (rest.starts_with("-.")) rest.remove_prefix(1);
  const bool fraction = cut_fraction && rest.starts_with('.') && std::ranges::all_of(rest.substr(1), is_digit);
  const bool good = fraction ? error != std::errc::result_out_of_range : error == std::errc{} && rest.empty();
  if (!good || wrap_integer(number, type) != number) throw not_a(type, text);
  return number;
}

double text_to_real(std::string_view text, const DataType& type) {
  std::string_view digits = without_plus(trim(text));
  if (digits == "NaN") return std::nan("");
  if (digits == "Infinity" || digits == "-Infinity") return digits[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  if (!digits.empty() && std::string_view{"dDfF"}.find(digits.back()) != npos) digits.remove_suffix(1);
  double real = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), real);
  if (end != digits.end() || error == std::errc::invalid_argument || !std::isfinite(real)) throw not_a(type, text);
  return narrowed(error == std::errc{} ? real : std::strtod(std::string{digits}.c_str(), nullptr), type);
}

std::string java_spelling(double real, const DataType& type) {
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real > 0 ? "Infinity" : "-Infinity";
  const bool plain = real == 0 || (std::abs(real) >= 1e-3 && std::abs(real) < 1e7);
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 40> room{};
  const auto written = type.id() == TypeId::float32
                           ? std::to_chars(room.begin(), room.end(), static_cast<float>(real), format)
                           : std::to_chars(room.begin(), room.end(), real, format);
  const std::string text{room.begin(), written.ptr};
  const std::size_t exponent = text.find('e');
  std::string digits = text.substr(0, exponent) + (text.find('.') == npos ? ".0" : "");
  return plain ? digits : fmt::format("{}E{}", digits, std::stoi(text.substr(exponent + 1)));
}

std::string text_of(const Value& value, const DataType& type, const Zone& zone) {
  if (value.is_null()) return "NULL";
  if (type.layout() == Layout::text) return value.text();
  if (type.is_nested()) return nested_text(value, type, zone);
  if (type.id() == TypeId::boolean) return value.boolean() ? "TRUE" : "FALSE";
  if (is_integer(type)) return std::to_string(value.integer());
  if (is_floating(type)) return java_spelling(value.real(), type);
  if (is_interval(type)) return interval_text(value.integer(), type);
  std::string text;
  if (is_decimal(type)) {
    write_decimal(text, value.decimal(), type.scale());
  } else {
    Moment moment = Moment::of(value.integer(), type);
    if (type.id() == TypeId::timestamp_ltz) moment.millis = zone.to_local(moment.millis);
    write_moment(text, moment, type);
  }
  return text;
}

Conversion find_conversion(const DataType& from, const DataType& to, const Zone& zone) {
  if (from == to || from.id() == TypeId::null) return [](const Value& value) { return value; };
  if (to.holds_characters()) {
    return [from, to, zone](const Value& value) -> Value {
      std::string text = text_of(value, from, zone);
      if (std::ssize(text) > to.length()) text.resize(character_offset(text, to.length()));
      if (to.id() == TypeId::character)
        text.append(static_cast<std::size_t>(to.length() - count_characters(text)), ' ');
      return text;
    };
  }
  if (is_binary(to) && from.layout() == Layout::text) {
    return [to](const Value& value) -> Value {
      std::string bytes = value.text();
      if (to.id() == TypeId::binary || std::ssize(bytes) > to.length())
        bytes.resize(static_cast<std::size_t>(to.length()));
      return bytes;
    };
  }
  if (from.holds_characters()) return from_text(to, zone);
  if ((is_numeric(from) || from.id() == TypeId::boolean) && is_numeric(to)) return number_to_number(from, to);
  if (is_interval(from) && is_integer(to)) return number_to_number(DataType::bigint(), to);
  if (is_integer(from) && to.id() == TypeId::boolean)
    return [](const Value& value) -> Value { return value.integer() != 0; };
  if (is_moment(from) && is_moment(to)) return moment_to_moment(from, to, zone);
  return from.is_nested() ? part_by_part(from, to, zone) : Conversion{};
}

}  // namespace weir::detail::query
