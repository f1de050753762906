#include "statistics.hpp"

#include <fmt/format.h>

#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <weir/error.hpp>

using weir::Decimal;
using weir::detail::checked_sum;

namespace {

/// Room for 2^64 of the largest Decimal, in units of the smallest.
using Wide = boost::multiprecision::int512_t;

Wide widened(const Decimal& number) {
  Wide wide{number.unscaled()};
  for (int scale = number.scale(); scale < Decimal::most_digits; ++scale) wide *= 10;
  return wide;
}

Wide wide_sum_of(const Statistics::Accumulator& total) {
  return total.wide_sum.empty() ? Wide{} : Wide{total.wide_sum};
}

/// Of all values that are Decimals. Each way of adding them up ends in the same number.
ExactNumber sum_of_decimals(const Statistics::Accumulator& total) {
  auto sum = total.wide_sum.empty() ? checked_sum(total.decimal_sum, total.whole_sum) : std::nullopt;
  if (sum) return ExactNumber::of(*sum, sum->to_double());
  std::string digits = (wide_sum_of(total) + widened(total.decimal_sum) + widened(total.whole_sum)).str();
  int exponent = -Decimal::most_digits;
  for (; digits.size() > 1 && digits.ends_with('0'); ++exponent) digits.pop_back();
  digits += fmt::format("e{}", exponent);
  sum = Decimal::parse(digits);
  const double nearest = std::stod(digits);
  return sum ? ExactNumber::of(*sum, nearest) : ExactNumber::of(weir::Number::of(nearest));
}

/// Release 1.0 summed decimal text as doubles. Fifteen digits leave out what that added, unless there were very many.
/// A large sum needs all of its digits for its cents.
std::optional<Decimal> as_it_was_written(double old_sum) {
  return Decimal::parse(std::abs(old_sum) < 1e11 ? fmt::format("{:.15g}", old_sum) : fmt::format("{}", old_sum));
}

}  // namespace

void Statistics::add_fraction(Accumulator& total, const ExactNumber& value) {
  if (const auto exact = value.decimal()) return add_decimal(total, *exact);
  total.fraction_sum.add(value.real);
  total.fractions = true;
  total.inexact = true;
}

void Statistics::add_decimal(Accumulator& total, const Decimal& value) {
  if (const auto sum = checked_sum(total.decimal_sum, value)) total.decimal_sum = *sum;
  else add_wide(total, widened(std::exchange(total.decimal_sum, value)).str());
}

void Statistics::add_wide(Accumulator& total, const std::string& digits) {
  total.wide_sum = (wide_sum_of(total) + Wide{digits}).str();
}

ExactNumber Statistics::sum_of(const Accumulator& total) {
  if (!total.fractions && total.decimal_sum == Decimal{} && total.wide_sum.empty())
    return ExactNumber::of(weir::Number::of(total.whole_sum));
  const ExactNumber decimals = sum_of_decimals(total);
  if (!total.fractions) return decimals;
  const auto exact = decimals.decimal();
  const auto restored = exact && !total.inexact ? as_it_was_written(total.fraction_sum.value()) : std::nullopt;
  if (const auto both = restored ? checked_sum(*exact, *restored) : std::nullopt)
    return ExactNumber::of(*both, both->to_double());
  const double sum = decimals.real + total.fraction_sum.value();
  if (!std::isfinite(sum)) throw weir::Error{"a sum is too large for a double. Use a larger unit."};
  return ExactNumber::of(weir::Number::of(sum));
}
