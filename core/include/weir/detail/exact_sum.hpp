#pragma once

#include <vector>

#include "weir/record.hpp"

namespace weir::detail {

/// A sum of doubles with no rounding until it is read. So it is the same in any order and grouping.
struct ExactSum {
  /// Tells a restore that a double may have been saved in its place.
  static constexpr bool is_exact_sum = true;

  /// The sum is that of all three. The first two hold about 106 bits, which is mostly enough.
  double high = 0;
  double low = 0;
  /// Empty, or a whole number of the smallest double in two's complement, with its lowest word first. One more word
  /// says whether there were infinities or NaN.
  std::vector<std::uint64_t> rest;
  WEIR_FIELDS(ExactSum, high, low, rest)

  [[gnu::always_inline]] void add(double value) {
    const double new_high = high + value;
    const double carried = rounding_error(high, value, new_high);
    const double new_low = low + carried;
    // It is NaN after an overflow, and for a value that is not finite.
    if (rounding_error(low, carried, new_low) != 0) [[unlikely]]
      return add_to_rest(value);
    high = new_high;
    low = new_low;
  }

  void add(const ExactSum& other) {
    add(other.high);
    add(other.low);
    if (!other.rest.empty()) add_to_rest(other.rest);
  }

  /// The nearest double.
  double value() const { return rest.empty() ? high + low : value_with_rest(); }

private:
  /// Knuth's TwoSum: exactly what `sum` lacks of a + b.
  static double rounding_error(double a, double b, double sum) {
    const double of_b = sum - a;
    return (a - (sum - of_b)) + (b - of_b);
  }

  void add_to_rest(double value);
  void add_to_rest(const std::vector<std::uint64_t>& other);
  double value_with_rest() const;
};

}  // namespace weir::detail
