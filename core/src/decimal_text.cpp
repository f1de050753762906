#include "decimal_text.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>

namespace weir::detail {
namespace {

bool skip_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits{text.begin(), std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; })};
  text.remove_prefix(digits.size());
  return digits;
}

/// Takes what follows the "e".
std::optional<std::int64_t> take_exponent(std::string_view& text) {
  // No text has so many digits that a larger exponent would make a difference.
  constexpr std::int64_t largest = std::int64_t{1} << 40;
  const bool negative = text.starts_with('-');
  skip_one_of(text, "+-");
  const std::string_view digits = take_digits(text);
  if (digits.empty()) return std::nullopt;
  std::int64_t exponent = 0;
  for (const char digit : digits) exponent = std::min(exponent * 10 + (digit - '0'), largest);
  return negative ? -exponent : exponent;
}

}  // namespace

std::optional<ScaledDecimal> parse_decimal(std::string_view text, int scale) {
  const bool negative = skip_one_of(text, "-");
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = skip_one_of(text, ".") ? take_digits(text) : std::string_view{};
  const std::optional<std::int64_t> exponent = skip_one_of(text, "eE") ? take_exponent(text) : 0;
  if (!text.empty() || !exponent || (whole.empty() && fraction.empty())) return std::nullopt;

  ScaledDecimal result;
  const auto shift_in = [&](int digit) {
    constexpr Int128 full = power_of_ten(DataType::most_decimal_digits - 1);
    if (result.value >= full) result.too_large = true;
    else result.value = result.value * 10 + digit;
  };
  // How many more digits lie ahead of the point, once the number is scaled.
  std::int64_t wanted = std::ssize(whole) + *exponent + scale;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (wanted > 0) shift_in(digit - '0');
      else if (digit != '0') result.rounded = true;
      --wanted;
    }
  }
  for (; wanted > 0 && result.value != 0 && !result.too_large; --wanted) shift_in(0);
  if (negative) result.value = -result.value - (result.rounded ? 1 : 0);
  return result;
}

int decimals_needed(std::string_view text) {
  skip_one_of(text, "-");
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = skip_one_of(text, ".") ? take_digits(text) : std::string_view{};
  const std::int64_t exponent = skip_one_of(text, "eE") ? take_exponent(text).value_or(0) : 0;
  // Where the last digit that is not zero stands, counted from the point.
  std::int64_t last = static_cast<std::int64_t>(fraction.find_last_not_of('0') + 1);
  if (last == 0) last = static_cast<std::int64_t>(whole.find_last_not_of('0') + 1) - std::ssize(whole);
  return static_cast<int>(std::clamp<std::int64_t>(last - exponent, 0, Decimal::most_digits));
}

void write_decimal(std::string& out, Int128 value, int scale) {
  const UInt128 magnitude = value < 0 ? -static_cast<UInt128>(value) : static_cast<UInt128>(value);
  std::array<char, 40> room{};
  const std::string_view digits{room.data(), fmt::format_to(room.data(), FMT_COMPILE("{}"), magnitude)};
  const auto places = static_cast<std::size_t>(scale);
  const std::size_t whole = digits.size() - std::min(places, digits.size());
  if (value < 0) out += '-';
  out += whole > 0 ? digits.substr(0, whole) : "0";
  if (places > 0) out.append(1, '.').append(places - (digits.size() - whole), '0').append(digits.substr(whole));
}

}  // namespace weir::detail
