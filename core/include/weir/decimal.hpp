// Exact decimal numbers, for money.
#pragma once

#include <array>
#include <compare>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace weir {
namespace detail {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

}  // namespace detail

/// A number of up to 38 digits, any of which may be decimals. It can be a field, a key, or state, and is read from text
/// without passing through a double. Arithmetic is exact, or throws Error.
///
/// It is a value and not a spelling: 19.90 and 19.9 are the same, and both are written as 19.9.
class Decimal {
public:
  static constexpr int most_digits = 38;

  /// Zero.
  constexpr Decimal() = default;
  template <std::integral Whole>
  Decimal(Whole whole) : Decimal{static_cast<detail::Int128>(whole), 0} {}
  /// Reads a spelling like "-12.50" or "1.25e1". Throws Error for any other, and for more than 38 digits.
  explicit Decimal(std::string_view text);
  /// The same, but gives nothing in place of throwing.
  static std::optional<Decimal> parse(std::string_view text);

  /// How many digits follow the point, without zeros at the end.
  int scale() const { return scale_; }
  std::string to_string() const;
  /// With just so many decimals, as in "19.90". It rounds as `round` does.
  std::string to_string(int decimals) const;
  /// The nearest double.
  double to_double() const;

  /// To at most so many decimals. A half goes away from zero.
  Decimal round(int decimals) const;
  /// The quotient, rounded in the same way. Throws Error if `divisor` is zero.
  Decimal divide(const Decimal& divisor, int decimals) const;

  Decimal operator-() const { return {-unscaled(), scale_}; }
  Decimal& operator+=(const Decimal& other);
  Decimal& operator-=(const Decimal& other) { return *this += -other; }
  Decimal& operator*=(const Decimal& other);
  friend Decimal operator+(Decimal a, const Decimal& b) { return a += b; }
  friend Decimal operator-(Decimal a, const Decimal& b) { return a -= b; }
  friend Decimal operator*(Decimal a, const Decimal& b) { return a *= b; }
  bool operator==(const Decimal&) const = default;
  std::strong_ordering operator<=>(const Decimal& other) const;

  /// For Weir itself: the number times ten to its scale, and back.
  detail::Int128 unscaled() const {
    detail::Int128 value = 0;
    std::memcpy(&value, unscaled_.data(), sizeof value);
    return value;
  }
  static Decimal from_unscaled(detail::Int128 unscaled, int scale);

private:
  Decimal(detail::Int128 unscaled, int scale) : scale_{static_cast<std::uint8_t>(scale)} {
    std::memcpy(unscaled_.data(), &unscaled, sizeof unscaled);
  }

  // Bytes, so that there is no padding: checkpoints hold these 17 as they are. The last decimal is never zero, so equal
  // numbers have equal bytes, which keys depend on.
  std::array<std::uint8_t, sizeof(detail::Int128)> unscaled_{};
  std::uint8_t scale_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Decimal& number);

namespace detail {

/// Nothing if it has more than 38 digits.
std::optional<Decimal> checked_sum(const Decimal& a, const Decimal& b);
/// With as many decimals as fit, up to 18.
Decimal mean_of(const Decimal& sum, std::int64_t count);

}  // namespace detail
}  // namespace weir
