#include "weir/detail/exact_sum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

namespace weir::detail {
namespace {

/// Doubles span 2,098 bits. The rest is room for 2^64 of the largest, and for the sign.
constexpr std::size_t number_words = 34;
constexpr int smallest_exponent = -1074;
constexpr std::uint64_t has_infinity = 1;
constexpr std::uint64_t has_negative_infinity = 2;

/// Adds or subtracts `part`, whose lowest word has the place of the number's first.
void add_words(std::span<std::uint64_t> number, std::span<const std::uint64_t> part, bool subtract) {
  bool carry = false;
  for (std::size_t i = 0; i < number.size() && (i < part.size() || carry); ++i) {
    const auto apply = [&](std::uint64_t word) {
      return subtract ? __builtin_sub_overflow(number[i], word, &number[i])
                      : __builtin_add_overflow(number[i], word, &number[i]);
    };
    const bool by_carry = apply(carry ? 1 : 0);
    carry = apply(i < part.size() ? part[i] : 0) || by_carry;
  }
}

}  // namespace

void ExactSum::add_to_rest(double value) {
  rest.resize(number_words + 1);
  if (!std::isfinite(value)) {
    // Both together stand for NaN.
    rest.back() |= (value < 0 ? 0 : has_infinity) | (value > 0 ? 0 : has_negative_infinity);
    return;
  }
  constexpr std::uint64_t leading_one = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
  const std::uint64_t exponent = bits / leading_one;
  const std::uint64_t digits = bits % leading_one + (exponent > 0 ? leading_one : 0);
  const std::uint64_t shift = exponent > 0 ? exponent - 1 : 0;
  const std::array part{digits << shift % 64, digits >> 1 >> (63 - shift % 64)};
  add_words(std::span{rest}.first(number_words).subspan(shift / 64), part, value < 0);
}

void ExactSum::add_to_rest(const std::vector<std::uint64_t>& other) {
  rest.resize(number_words + 1);
  add_words(std::span{rest}.first(number_words), other, /*subtract=*/false);
  rest.back() |= other.back();
}

double ExactSum::value_with_rest() const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  ExactSum all{.rest = rest};
  all.add_to_rest(high);
  all.add_to_rest(low);
  if (const std::uint64_t flags = all.rest.back(); flags != 0)
    return flags == has_infinity            ? infinity
           : flags == has_negative_infinity ? -infinity
                                            : std::numeric_limits<double>::quiet_NaN();

  const bool negative = all.rest[number_words - 1] >> 63 != 0;
  std::array<std::uint64_t, number_words> magnitude{};
  add_words(magnitude, all.rest, negative);
  std::size_t top = number_words - 1;
  while (top > 0 && magnitude[top] == 0) --top;
  // Its first 64 bits, with the last set if any later one is, round as all of them would.
  const int spare = top > 0 ? std::countl_zero(magnitude[top]) : 0;
  std::uint64_t head = magnitude[top] << spare;
  if (top > 0) {
    head |= magnitude[top - 1] >> 1 >> (63 - spare);
    magnitude[top - 1] <<= spare;
    head |= std::ranges::any_of(std::span{magnitude}.first(top), std::identity{}) ? 1 : 0;
  }
  const double rounded = std::ldexp(static_cast<double>(head), static_cast<int>(64 * top) - spare + smallest_exponent);
  return negative ? -rounded : rounded;
}

}  // namespace weir::detail
