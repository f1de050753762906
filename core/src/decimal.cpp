#include "weir/decimal.hpp"

#include <fmt/format.h>

#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <ostream>

#include "decimal_text.hpp"
#include "weir/error.hpp"

namespace weir {
namespace {

using detail::Int128;
using detail::power_of_ten;
/// Holds the product of any three numbers of 38 digits.
using WideInteger = boost::multiprecision::int512_t;

constexpr Int128 beyond_decimals = power_of_ten(Decimal::most_digits);

bool fits_64_bits(Int128 value) { return value == static_cast<std::int64_t>(value); }

WideInteger widened(const Decimal& number, int scale) {
  return WideInteger{number.unscaled()} * power_of_ten(scale - number.scale());
}

std::optional<Decimal> narrowed(WideInteger unscaled, int scale) {
  for (; scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;
  if (scale > Decimal::most_digits || abs(unscaled) >= beyond_decimals) return std::nullopt;
  return Decimal::from_unscaled(unscaled.convert_to<Int128>(), scale);
}

Decimal result_of(const std::optional<Decimal>& result, const Decimal& a, char operation, const Decimal& b) {
  if (result) return *result;
  throw Error{fmt::format("{} {} {} has more than {} digits, which is the limit of a Decimal. Round it sooner.",
                          a.to_string(), operation, b.to_string(), Decimal::most_digits)};
}

void check_decimals(int decimals) {
  if (decimals < 0 || decimals > Decimal::most_digits)
    throw Error{fmt::format("a Decimal has from 0 to {} decimals, not {}.", Decimal::most_digits, decimals)};
}

std::optional<Decimal> rounded_quotient(const Decimal& dividend, const Decimal& divisor, int decimals) {
  const int scale = std::max(dividend.scale(), divisor.scale());
  const WideInteger above = widened(dividend, scale) * power_of_ten(decimals);
  const WideInteger below = widened(divisor, scale);
  const WideInteger magnitude = (2 * abs(above) + abs(below)) / (2 * abs(below));
  return narrowed(magnitude * above.sign() * below.sign(), decimals);
}

}  // namespace

Decimal::Decimal(std::string_view text) {
  const auto parsed = parse(text);
  if (!parsed)
    throw Error{fmt::format("{} is not a decimal number of up to {} digits.", detail::quote(text), most_digits)};
  *this = *parsed;
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  const int scale = detail::decimals_needed(text);
  const auto scaled = detail::parse_decimal(text, scale);
  if (!scaled || scaled->rounded || scaled->too_large) return std::nullopt;
  return from_unscaled(scaled->value, scale);
}

Decimal Decimal::from_unscaled(Int128 unscaled, int scale) {
  // Dividing 128 bits is a library call, and most amounts are small.
  const auto ends_in_zero = [&] {
    return fits_64_bits(unscaled) ? static_cast<std::int64_t>(unscaled) % 10 == 0 : unscaled % 10 == 0;
  };
  for (; scale > 0 && ends_in_zero(); --scale) unscaled /= 10;
  return {unscaled, scale};
}

std::string Decimal::to_string() const {
  std::string text;
  detail::write_decimal(text, unscaled(), scale_);
  return text;
}

std::string Decimal::to_string(int decimals) const {
  const Decimal rounded = round(decimals);
  const std::string_view point = rounded.scale_ == 0 && decimals > 0 ? "." : "";
  return rounded.to_string().append(point).append(static_cast<std::size_t>(decimals - rounded.scale_), '0');
}

double Decimal::to_double() const {
  const std::string text = to_string();
  double nearest = 0;
  std::from_chars(text.data(), text.data() + text.size(), nearest);
  return nearest;
}

Decimal Decimal::round(int decimals) const { return divide(1, decimals); }

Decimal Decimal::divide(const Decimal& divisor, int decimals) const {
  check_decimals(decimals);
  if (divisor == 0) throw Error{to_string() + " cannot be divided by zero."};
  return result_of(rounded_quotient(*this, divisor, decimals), *this, '/', divisor);
}

Decimal& Decimal::operator+=(const Decimal& other) {
  *this = result_of(detail::checked_sum(*this, other), *this, '+', other);
  return *this;
}

Decimal& Decimal::operator*=(const Decimal& other) {
  *this = result_of(narrowed(WideInteger{unscaled()} * other.unscaled(), scale_ + other.scale_), *this, '*', other);
  return *this;
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (scale_ == other.scale_) return unscaled() <=> other.unscaled();
  const int scale = std::max(scale_, other.scale_);
  return widened(*this, scale).compare(widened(other, scale)) <=> 0;
}

std::ostream& operator<<(std::ostream& out, const Decimal& number) { return out << number.to_string(); }

std::optional<Decimal> detail::checked_sum(const Decimal& a, const Decimal& b) {
  constexpr int digits_of_64_bits = 18;
  const int scale = std::max(a.scale(), b.scale());
  const bool small = fits_64_bits(a.unscaled()) && fits_64_bits(b.unscaled()) && scale <= digits_of_64_bits;
  if (!small) return narrowed(widened(a, scale) + widened(b, scale), scale);
  return Decimal::from_unscaled(
      a.unscaled() * power_of_ten(scale - a.scale()) + b.unscaled() * power_of_ten(scale - b.scale()), scale);
}

Decimal detail::mean_of(const Decimal& sum, std::int64_t count) {
  constexpr int usual_decimals = 18;
  for (int decimals = std::max(usual_decimals, sum.scale()); decimals > 0; --decimals) {
    if (const auto mean = rounded_quotient(sum, count, decimals)) return *mean;
  }
  return sum.divide(count, 0);
}

}  // namespace weir
