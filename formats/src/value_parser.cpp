#include "value_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "json_text.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

std::optional<Number> plain_number(std::string_view text) {
  const char* const end = text.data() + text.size();
  if (std::int64_t whole = 0; std::from_chars(text.data(), end, whole) == std::from_chars_result{end, {}})
    return Number::of(whole);
  double real = 0;
  return std::from_chars(text.data(), end, real) == std::from_chars_result{end, {}} && std::isfinite(real)
             ? std::optional{Number::of(real)}
             : std::nullopt;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

/// Removes the separators of thousands, if each is followed by just three digits (or two, as in India).
bool ungroup(std::string& text, char separator, char decimal_mark) {
  const auto whole_end = std::min(text.find(decimal_mark), text.size());
  // Neither 0,500 nor 1234,567 is grouped.
  const std::size_t start = text.starts_with('-') ? 1 : 0;
  if (const auto first = text.find(separator); first != std::string::npos && (first > start + 3 || text[start] == '0'))
    return false;
  for (auto at = text.find(separator); at != std::string::npos; at = text.find(separator, at + 1)) {
    const auto next = std::min(text.find(separator, at + 1), whole_end);
    const bool follows_digit = at > 0 && at <= whole_end && is_digit(text[at - 1]);
    const bool whole_group = next - at == 4 || (next - at == 3 && next != whole_end);
    if (!follows_digit || !whole_group) return false;
  }
  std::erase(text, separator);
  return true;
}

void store_integer(std::int64_t number, const TypeInfo& type, void* value) {
  std::memcpy(value, &number, type.width);
  if (load_integer(type, value) != number || (type.kind == Kind::unsigned_integer && number < 0))
    throw ValueError{fmt::format("is out of range: {}", number)};
}

void parse_json(std::string_view text, const TypeInfo& type, void* value) {
  try {
    read_json(text, type, value);
  } catch (const Error& error) {
    throw ValueError{std::string{"cannot be read: "} + error.what()};
  }
}

}  // namespace

bool is_time(const TypeInfo& type) {
  return type.kind == Kind::optional ? is_time(*type.element) : type.kind == Kind::time;
}

bool holds_decimals(const TypeInfo& type) {
  if (type.kind == Kind::optional) return holds_decimals(*type.element);
  return type.kind == Kind::decimal || type.kind == Kind::exact_number;
}

bool needs_digits(const TypeInfo& type) {
  if (type.kind == Kind::optional) return needs_digits(*type.element);
  return type.kind == Kind::text || type.kind == Kind::json || holds_decimals(type);
}

bool spells_null(std::string_view text) {
  const bool spelled_out = text == "NA" || text == "\\N" || text == "null" || text == "NULL";
  return text.empty() || spelled_out;
}

bool parse_boolean(std::string_view text) {
  for (const auto* word : {"true", "t", "yes", "1"}) {
    if (same_name(text, word)) return true;
  }
  for (const auto* word : {"false", "f", "no", "0"}) {
    if (same_name(text, word)) return false;
  }
  throw ValueError{"is not true or false: " + quote(text)};
}

ValueParser::ValueParser(const TextFormat& format)
    : time_unit_{format.time_unit},
      zone_{format.time_zone},
      time_format_{format.time_format},
      decimal_mark_{format.decimal_mark},
      nulls_{format.nulls} {}

Number ValueParser::parse_number(std::string_view text) const {
  const auto number = plain_number(text);
  return number && (number->whole || decimal_mark_ != DecimalMark::comma) ? *number : parse_spelled_number(text).number;
}

ValueParser::SpelledNumber ValueParser::parse_spelled_number(std::string_view original) const {
  std::string text{trim(original)};
  replace_all(text, "\u2212", "-");
  for (const auto* space : {"\u00a0", "\u202f", "\u2009", "'", "\u2019"}) replace_all(text, space, " ");
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.erase(0, 1);
  // Points ahead of a comma can only be between thousands.
  const bool evident_comma =
      decimal_mark_ == DecimalMark::unstated && text.find(',') != npos && text.rfind('.') < text.find(',');
  const bool comma = decimal_mark_ == DecimalMark::comma || evident_comma;
  const char mark = comma ? ',' : '.';
  const bool lone_comma = std::ranges::count(text, ',') == 1 && text.find('.', text.find(',')) == std::string::npos;
  const bool numeric = text.find_first_not_of("-0123456789., ") == std::string::npos;
  if (decimal_mark_ == DecimalMark::unstated && !comma && lone_comma && numeric) {
    throw ValueError{"has a comma that may mark decimals or thousands: " + quote(original) +
                     ". Say which with --decimal-comma or --decimal-point"};
  }
  const bool other_mark = text.find(comma ? '.' : ',') != std::string::npos || std::ranges::count(text, mark) > 1;
  if (ungroup(text, ' ', mark) && ungroup(text, comma ? '.' : ',', mark)) {
    std::ranges::replace(text, ',', '.');
    if (const auto number = plain_number(text)) {
      if (evident_comma)
        warn_once(
            "some numbers have a decimal comma, as in 1.234,5. Give --decimal-comma, or one such as 1.234 is read as a "
            "fraction.");
      return {*number, std::move(text)};
    }
  }
  if (numeric && other_mark) {
    throw ValueError{fmt::format("is not a number with a decimal {}: {}. Check --decimal-comma and --decimal-point",
                                 comma ? "comma" : "point", quote(original))};
  }
  const bool may_mean_none =
      !original.empty() && std::ranges::none_of(original, is_digit) && original.find_first_of("-?/.") != npos;
  throw ValueError{"is not a number: " + quote(original) +
                   (may_mean_none ? ". If that means no value, say so with --null" : "")};
}

/// A number that stands for no value, such as -999, does so however it is spelled.
bool ValueParser::means_null(std::optional<Number> number, const TypeInfo& optional) const {
  if (!number || optional.element->kind == Kind::text) return false;
  return std::ranges::any_of(nulls_, [&](const std::string& null) {
    const auto other = plain_number(null);
    return other && (other->whole && number->whole ? other->integer == number->integer : other->real == number->real);
  });
}

void ValueParser::store(Number number, const TypeInfo& type, void* value) const {
  switch (type.kind) {
    case Kind::number: *static_cast<Number*>(value) = number; break;
    case Kind::exact_number: *static_cast<ExactNumber*>(value) = ExactNumber::of(number); break;
    case Kind::decimal: store_digits(to_json(number), type, value); break;
    case Kind::time: *static_cast<Timestamp*>(value) = timestamp(time_of(number)); break;
    case Kind::floating:
      if (type.width == sizeof(float)) *static_cast<float*>(value) = static_cast<float>(number.real);
      else *static_cast<double*>(value) = number.real;
      break;
    case Kind::signed_integer:
    case Kind::unsigned_integer:
    case Kind::duration:
      if (!number.whole && (number.real != std::trunc(number.real) || std::abs(number.real) > 0x1p53))
        throw ValueError{fmt::format("is not a whole number in range: {}", number.real)};
      store_integer(number.whole ? number.integer : static_cast<std::int64_t>(number.real), type, value);
      break;
    case Kind::optional:
      if (!means_null(number, type)) type.add(value, [&](void* inner) { store(number, *type.element, inner); });
      break;
    default: parse(to_json(number), type, value); break;
  }
}

void ValueParser::store_digits(std::string_view digits, const TypeInfo& type, void* value) const {
  if (type.kind == Kind::optional) {
    if (!nulls_.empty() && means_null(plain_number(digits), type)) return;
    return type.add(value, [&](void* inner) { store_digits(digits, *type.element, inner); });
  }
  if (type.kind == Kind::text || (type.kind == Kind::unsigned_integer && digits.find_first_of(".eE") == npos))
    return parse(digits, type, value);
  if (type.kind == Kind::decimal) {
    const auto exact = Decimal::parse(digits);
    if (!exact)
      throw ValueError{
          fmt::format("is not a decimal number of up to {} digits: {}", Decimal::most_digits, quote(digits))};
    *static_cast<Decimal*>(value) = *exact;
    return;
  }
  const auto number = plain_number(digits);
  if (!number) {
    const bool has_digits = std::ranges::any_of(digits, is_digit);
    throw ValueError{"is not a number: " + quote(digits) +
                     (has_digits ? ". A double cannot hold it" : ". JSON has no NaN or Infinity: write null instead")};
  }
  const auto exact = type.kind == Kind::exact_number && !number->whole ? Decimal::parse(digits) : std::nullopt;
  if (exact) *static_cast<ExactNumber*>(value) = ExactNumber::of(*exact, number->real);
  else store(*number, type, value);
}

void ValueParser::parse(std::string_view text, const TypeInfo& type, void* value) const {
  switch (type.kind) {
    case Kind::text: *static_cast<std::string*>(value) = text; break;
    case Kind::time: *static_cast<Timestamp*>(value) = timestamp(parse_time(text)); break;
    case Kind::boolean: *static_cast<bool*>(value) = parse_boolean(text); break;
    case Kind::decimal:
    case Kind::exact_number:
      if (decimal_mark_ != DecimalMark::comma && is_json_number(text)) store_digits(text, type, value);
      else store_digits(plain_spelling(text), type, value);
      break;
    case Kind::optional:
      if (!nulls_.empty() && (std::ranges::count(nulls_, text) > 0 || means_null(plain_number(text), type))) break;
      if (type.element->kind == Kind::text ? !text.empty() : !spells_null(text))
        type.add(value, [&](void* inner) { parse(text, *type.element, inner); });
      break;
    case Kind::json: write_json_string(static_cast<Json*>(value)->text, text); break;
    case Kind::list:
    case Kind::map:
    case Kind::tuple:
    case Kind::record: parse_json(text, type, value); break;
    default:
      for (const auto& [name, number] : type.enumerators) {
        if (same_name(name, text)) return store_integer(number, type, value);
      }
      if (type.kind == Kind::unsigned_integer && type.width == sizeof(std::uint64_t)) {
        const char* const end = text.data() + text.size();
        if (std::from_chars(text.data(), end, *static_cast<std::uint64_t*>(value)) == std::from_chars_result{end, {}})
          return;
      }
      store(parse_number(text), type, value);
  }
}

}  // namespace weir::detail
