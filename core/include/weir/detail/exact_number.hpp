#pragma once

#include "weir/record.hpp"

namespace weir::detail {

/// A number of any size that is also a Decimal where it can be: one that was written with up to 38 digits. It has all
/// of Number's fields, so that a saved Number is migrated into it.
struct ExactNumber {
  static constexpr std::int8_t inexact = -1;

  bool whole = true;
  /// Unless `whole`: that of the Decimal whose unscaled bits are `high` and `integer`.
  std::int8_t scale = inexact;
  std::int64_t integer = 0;
  std::int64_t high = 0;
  double real = 0;

  static ExactNumber of(Number number) {
    return {.whole = number.whole, .integer = number.integer, .real = number.real};
  }
  static ExactNumber of(const Decimal& exact, double nearest) {
    return {.whole = false,
            .scale = static_cast<std::int8_t>(exact.scale()),
            .integer = static_cast<std::int64_t>(exact.unscaled()),
            .high = static_cast<std::int64_t>(exact.unscaled() >> 64),
            .real = nearest};
  }

  std::optional<Decimal> decimal() const {
    if (whole) return Decimal{integer};
    if (scale == inexact) return std::nullopt;
    return Decimal::from_unscaled(Int128{high} << 64 | static_cast<std::uint64_t>(integer), scale);
  }

  friend bool operator<(const ExactNumber& a, const ExactNumber& b) {
    if (a.whole && b.whole) return a.integer < b.integer;
    if (a.real != b.real) return a.real < b.real;
    const auto left = a.decimal();
    const auto right = b.decimal();
    return left && right && *left < *right;
  }
};
WEIR_RECORD(ExactNumber, whole, scale, integer, high, real);

}  // namespace weir::detail
