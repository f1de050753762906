#pragma once

#include "schema.hpp"

// Decimal numbers to and from text, digit by digit, so that none passes through a double.
namespace weir::detail {

struct ScaledDecimal {
  /// The number times ten to the scale, rounded down.
  Int128 value = 0;
  bool rounded = false;
  /// It would have more than 38 digits, and `value` means nothing.
  bool too_large = false;
};

/// Reads a spelling like "-12.50" or "1.25e1". Gives nothing for any other.
std::optional<ScaledDecimal> parse_decimal(std::string_view text, int scale);

/// The least scale, up to 38, that keeps all digits of such a spelling.
int decimals_needed(std::string_view text);

/// With all the digits of its scale, as in "12.50".
void write_decimal(std::string& out, Int128 value, int scale);

}  // namespace weir::detail
