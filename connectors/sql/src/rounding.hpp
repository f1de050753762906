#pragma once

#include "database.hpp"
#include "weir/detail/type_info.hpp"

// Where a database would change a value without a word.
namespace weir::detail {

/// What SQLite makes of the values in a column.
enum class Affinity : std::uint8_t { unchanged, numeric, real };

/// `declared_type` is in upper case.
Affinity sqlite_affinity(const std::string& declared_type);

/// Says whether a column would round a number, given as text.
using WouldRound = bool (*)(const std::string& number);

/// Null if a column of this type takes all of the field's values, or refuses those that it cannot hold.
WouldRound rounding_check(Dialect dialect, const std::string& column_type, const TypeInfo& field);

}  // namespace weir::detail
