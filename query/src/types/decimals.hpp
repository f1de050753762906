#pragma once

#include "core/src/schema.hpp"

// Decimal arithmetic as Flink does it: halves round away from zero, and what does not fit its type is NULL.
namespace weir::detail::query {

struct Scaled {
  Int128 value = 0;
  int scale = 0;
};

std::optional<Int128> fit_decimal(Scaled number, const DataType& type);
/// For `+`, `-`, `*`, `/` and `%`. Throws ValueError for a division by zero.
std::optional<Int128> decimal_arithmetic(char sign, Scaled a, Scaled b, const DataType& result);
int compare_decimals(Scaled a, Scaled b);

enum class Rounding : std::uint8_t { half_up, toward_zero, down, up };
/// To so many `places`, which may be negative. The result has `scale`, which is not below them.
std::optional<Int128> round_decimal(Scaled number, std::int64_t places, Rounding rounding, const DataType& result);

double decimal_to_double(Scaled number);
/// By its shortest spelling, so 0.1 is exactly that. Throws ValueError if it is not finite.
std::optional<Int128> double_to_decimal(double real, const DataType& type);
/// Throws ValueError if it is no number.
std::optional<Int128> text_to_decimal(std::string_view text, const DataType& type);

}  // namespace weir::detail::query
