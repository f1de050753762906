#include "decimals.hpp"

#include <fmt/format.h>

#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <cmath>

#include "core/src/decimal_text.hpp"
#include "formats/src/text.hpp"
#include "formats/src/value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail::query {
namespace {

/// Holds a number of 38 digits that is shifted by 76 more.
using Wide = boost::multiprecision::int512_t;

template <class Number>
Number ten_to(int exponent) {
  if constexpr (std::same_as<Number, Wide>) return pow(Wide{10}, static_cast<unsigned>(exponent));
  else return power_of_ten(exponent);
}

template <class Number>
Number divide_rounding(const Number& a, const Number& b, Rounding rounding = Rounding::half_up) {
  const auto magnitude = [](const Number& number) -> Number { return number < 0 ? -number : number; };
  const Number rest = magnitude(a % b);
  const bool negative = (a < 0) != (b < 0);
  const bool away = rounding == Rounding::half_up ? rest >= magnitude(b) - rest
                                                  : rest != 0 && rounding == (negative ? Rounding::down : Rounding::up);
  return a / b + (away ? (negative ? -1 : 1) : 0);
}

template <class Number>
std::optional<Int128> fit_number(Number value, int scale, const DataType& type) {
  if (scale > type.scale()) value = divide_rounding(value, ten_to<Number>(scale - type.scale()));
  const int added = std::max(type.scale() - scale, 0);
  const Number bound = ten_to<Number>(type.precision() - added);
  if (value >= bound || value <= -bound) return std::nullopt;
  return static_cast<Int128>(value) * power_of_ten(added);
}

template <class Number>
std::optional<Int128> compute(char sign, Scaled a, Scaled b, const DataType& result) {
  const Number x = a.value;
  const Number y = b.value;
  if (sign == '*') return fit_number<Number>(x * y, a.scale + b.scale, result);
  if (sign == '/') {
    const int shift = result.scale() + b.scale - a.scale;
    const auto quotient =
        divide_rounding<Number>(x * ten_to<Number>(std::max(shift, 0)), y * ten_to<Number>(std::max(-shift, 0)));
    return fit_number(quotient, result.scale(), result);
  }
  const int scale = std::max(a.scale, b.scale);
  const Number left = x * ten_to<Number>(scale - a.scale);
  const Number right = y * ten_to<Number>(scale - b.scale);
  return fit_number<Number>(sign == '+' ? left + right : sign == '-' ? left - right : left % right, scale, result);
}

/// Most values are, and then 128 bits hold them even when they are shifted by 18 digits.
bool is_small(Scaled number, int shift) {
  return number.value == static_cast<std::int64_t>(number.value) && shift <= 18;
}

}  // namespace

std::optional<Int128> fit_decimal(Scaled number, const DataType& type) {
  return fit_number(number.value, number.scale, type);
}

std::optional<Int128> decimal_arithmetic(char sign, Scaled a, Scaled b, const DataType& result) {
  if ((sign == '/' || sign == '%') && b.value == 0) throw ValueError{"division by zero"};
  const bool small = is_small(a, a.scale) && is_small(b, b.scale + (sign == '/' ? result.scale() : 0));
  return small ? compute<Int128>(sign, a, b, result) : compute<Wide>(sign, a, b, result);
}

int compare_decimals(Scaled a, Scaled b) {
  const auto order = [](const auto& x, const auto& y) { return static_cast<int>(y < x) - static_cast<int>(x < y); };
  if (is_small(a, b.scale) && is_small(b, a.scale))
    return order(a.value * power_of_ten(b.scale), b.value * power_of_ten(a.scale));
  return order(Wide{a.value} * ten_to<Wide>(b.scale), Wide{b.value} * ten_to<Wide>(a.scale));
}

std::optional<Int128> round_decimal(Scaled number, std::int64_t places, Rounding rounding, const DataType& result) {
  if (places >= number.scale) return fit_decimal(number, result);
  const auto dropped = static_cast<int>(number.scale - std::max<std::int64_t>(places, -40));
  if (is_small(number, dropped))
    return fit_number(divide_rounding(number.value, power_of_ten(dropped), rounding) * power_of_ten(dropped),
                      number.scale, result);
  const Wide step = ten_to<Wide>(dropped);
  return fit_number<Wide>(divide_rounding(Wide{number.value}, step, rounding) * step, number.scale, result);
}

double decimal_to_double(Scaled number) {
  // Both are exact then, so the quotient is rounded once.
  constexpr Int128 exact = Int128{1} << 53;
  if (number.value < exact && number.value > -exact && number.scale <= 22)
    return static_cast<double>(number.value) / static_cast<double>(power_of_ten(number.scale));
  std::string digits;
  write_decimal(digits, number.value, number.scale);
  double real = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), real);
  return real;
}

std::optional<Int128> double_to_decimal(double real, const DataType& type) {
  if (!std::isfinite(real)) throw ValueError{fmt::format("{} is not a DECIMAL", real)};
  return text_to_decimal(fmt::to_string(real), type);
}

std::optional<Int128> text_to_decimal(std::string_view text, const DataType& type) {
  std::string_view digits = trim(text);
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  auto cut = digits.starts_with('-') ? std::nullopt : parse_decimal(digits, type.scale());
  if (!cut) throw ValueError{quote(text) + " is not a number"};
  if (cut->too_large) return std::nullopt;
  if (cut->rounded) {
    // With 38 digits already, the next is the last that `parse_decimal` looks at, and it cannot tell it.
    const auto finer = parse_decimal(digits, type.scale() + 1);
    if (!finer->too_large && finer->value % 10 >= 5) ++cut->value;
  }
  return fit_decimal({negative ? -cut->value : cut->value, type.scale()}, type);
}

}  // namespace weir::detail::query
