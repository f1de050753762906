#pragma once

#include <weir/detail/exact_number.hpp>
#include <weir/detail/exact_sum.hpp>

using weir::detail::ExactNumber;

/// What `weir window` needs of a row. `whole` is filled only if late rows are written.
struct Row {
  std::string key;
  weir::Timestamp time;
  std::optional<ExactNumber> value;
  weir::Json whole;
};
WEIR_RECORD(Row, key, time, value, whole);

/// Count, sum, min and max. The sum is exact if it and its values have no more than 38 digits.
struct Statistics {
  /// The sum is kept in parts, each in the cheapest form that holds it.
  struct Accumulator {
    std::int64_t count = 0;
    std::int64_t values = 0;
    std::int64_t whole_sum = 0;
    ExactNumber min;
    ExactNumber max;
    /// Of what no Decimal holds. Release 1.0 kept all fractions here.
    weir::detail::ExactSum fraction_sum;
    bool fractions = false;
    /// Whether there has been such a value since that release.
    bool inexact = false;
    weir::Decimal decimal_sum;
    /// Empty, or the digits of what that could not hold, in units of the smallest Decimal.
    std::string wide_sum;
    WEIR_FIELDS(Accumulator, count, values, whole_sum, fraction_sum, fractions, inexact, decimal_sum, min, max,
                wide_sum)
  };

  static constexpr bool is_exact = true;

  static void add(Accumulator& total, const Row& row) {
    ++total.count;
    if (!row.value) return;
    const ExactNumber& value = *row.value;
    if (value.whole && total.values > 0 && total.min.whole && total.max.whole) {
      // Without branches, which the processor would often guess wrong.
      total.min = ExactNumber::of(weir::Number::of(std::min(total.min.integer, value.integer)));
      total.max = ExactNumber::of(weir::Number::of(std::max(total.max.integer, value.integer)));
    } else {
      widen_range(total, value, value);
    }
    ++total.values;
    if (value.whole) add_whole(total, value.integer);
    else add_fraction(total, value);
  }

  static void merge(Accumulator& total, const Accumulator& other) {
    total.count += other.count;
    if (other.values == 0) return;
    widen_range(total, other.min, other.max);
    total.values += other.values;
    total.fraction_sum.add(other.fraction_sum);
    total.fractions = total.fractions || other.fractions;
    total.inexact = total.inexact || other.inexact;
    add_whole(total, other.whole_sum);
    if (other.decimal_sum != weir::Decimal{}) add_decimal(total, other.decimal_sum);
    if (!other.wide_sum.empty()) add_wide(total, other.wide_sum);
  }

  static const Accumulator& result(const Accumulator& total) { return total; }

  /// Throws Error if even a double cannot hold it.
  static ExactNumber sum_of(const Accumulator& total);

private:
  static void widen_range(Accumulator& total, const ExactNumber& min, const ExactNumber& max) {
    if (total.values == 0 || min < total.min) total.min = min;
    if (total.values == 0 || total.max < max) total.max = max;
  }

  static void add_whole(Accumulator& total, std::int64_t whole) {
    std::int64_t sum = 0;
    if (__builtin_add_overflow(total.whole_sum, whole, &sum)) add_decimal(total, whole);
    else total.whole_sum = sum;
  }

  static void add_fraction(Accumulator& total, const ExactNumber& value);
  static void add_decimal(Accumulator& total, const weir::Decimal& value);
  static void add_wide(Accumulator& total, const std::string& digits);
};
