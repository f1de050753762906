#include "statistics.hpp"

#include <fmt/format.h>

#include <cmath>
#include <weir/error.hpp>

using weir::Decimal;
using weir::detail::checked_sum;

namespace {

void add_double(Statistics::Accumulator& total, double value) {
  total.fraction_sum.add(value);
  total.fractions = true;
  total.inexact = true;
}

std::optional<Decimal> exact_sum(const Statistics::Accumulator& total) {
  if (total.inexact) return std::nullopt;
  const auto sum = checked_sum(total.decimal_sum, total.whole_sum);
  if (!sum || !total.fractions) return sum;
  // Release 1.0 summed decimal text as doubles. Fifteen digits leave out what that added, unless there were very many.
  // A large sum needs all of its digits for its cents.
  const double old_sum = total.fraction_sum.value();
  const auto restored =
      Decimal::parse(std::abs(old_sum) < 1e11 ? fmt::format("{:.15g}", old_sum) : fmt::format("{}", old_sum));
  return restored ? checked_sum(*sum, *restored) : std::nullopt;
}

}  // namespace

void Statistics::add_fraction(Accumulator& total, const ExactNumber& value) {
  if (const auto exact = value.decimal()) add_decimal(total, *exact);
  else add_double(total, value.real);
}

void Statistics::add_decimal(Accumulator& total, const Decimal& value) {
  if (const auto sum = checked_sum(total.decimal_sum, value)) total.decimal_sum = *sum;
  else add_double(total, value.to_double());
}

ExactNumber Statistics::sum_of(const Accumulator& total) {
  if (!total.fractions && total.decimal_sum == Decimal{}) return ExactNumber::of(weir::Number::of(total.whole_sum));
  if (const auto exact = exact_sum(total)) return ExactNumber::of(*exact, exact->to_double());
  const double sum = static_cast<double>(total.whole_sum) + total.decimal_sum.to_double() + total.fraction_sum.value();
  if (!std::isfinite(sum)) throw weir::Error{"a sum is too large for a double. Use a larger unit."};
  return ExactNumber::of(weir::Number::of(sum));
}
