#include "rounding.hpp"

#include <algorithm>
#include <charconv>

#include "formats/src/text.hpp"

namespace weir::detail {
namespace {

std::optional<std::int64_t> as_whole_number(const std::string& number) {
  std::int64_t whole = 0;
  const char* const end = number.data() + number.size();
  if (std::from_chars(number.data(), end, whole) == std::from_chars_result{end, {}}) return whole;
  return std::nullopt;
}

bool rounds_as_double(const std::string& number) {
  constexpr int digits_of_a_double = 15;
  const auto significant = number.substr(std::min(number.find_first_of("123456789"), number.size()));
  return std::ranges::count_if(significant, is_digit) > digits_of_a_double;
}

/// SQLite makes a double of any number that is not a 64-bit integer.
bool rounds_as_numeric(const std::string& number) { return !as_whole_number(number) && rounds_as_double(number); }

bool rounds_as_real(const std::string& number) {
  constexpr std::int64_t largest_exact = std::int64_t{1} << 53;
  const auto whole = as_whole_number(number);
  return whole ? *whole > largest_exact || *whole < -largest_exact : rounds_as_double(number);
}

/// For the column that Weir creates in MySQL.
bool has_too_many_decimals(const std::string& number) {
  constexpr std::size_t most_decimals = 27;
  const auto point = number.find('.');
  return point != std::string::npos && number.size() - point - 1 > most_decimals;
}

}  // namespace

Affinity sqlite_affinity(const std::string& declared_type) {
  const auto has = [&](const char* part) { return declared_type.find(part) != std::string::npos; };
  if (has("INT")) return Affinity::numeric;
  if (declared_type.empty() || std::ranges::any_of(std::array{"CHAR", "CLOB", "TEXT", "BLOB"}, has))
    return Affinity::unchanged;
  return std::ranges::any_of(std::array{"REAL", "FLOA", "DOUB"}, has) ? Affinity::real : Affinity::numeric;
}

WouldRound rounding_check(Dialect dialect, const std::string& column_type, const TypeInfo& field) {
  if (dialect == Dialect::mysql && field.kind == Kind::decimal && column_type == "decimal")
    return has_too_many_decimals;
  const bool integer = field.kind == Kind::signed_integer || field.kind == Kind::unsigned_integer;
  const bool exact = field.kind == Kind::decimal || (integer && field.enumerators.empty());
  const Affinity affinity = sqlite_affinity(column_type);
  if (dialect != Dialect::sqlite || !exact || affinity == Affinity::unchanged) return nullptr;
  return affinity == Affinity::real ? rounds_as_real : rounds_as_numeric;
}

}  // namespace weir::detail
