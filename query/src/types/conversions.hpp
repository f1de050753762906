#pragma once

#include <functional>

#include "calendar.hpp"
#include "value.hpp"

// Flink's casts, a value at a time.
namespace weir::detail::query {

/// Takes no NULL. Gives NULL for a decimal that does not fit, and throws ValueError for text that is no such value.
using Conversion = std::function<Value(const Value&)>;

/// Empty if there is no such cast.
Conversion find_conversion(const DataType& from, const DataType& to, const Zone& zone);

/// As CAST to STRING spells it. NULL is "NULL".
std::string text_of(const Value& value, const DataType& type, const Zone& zone = {});
/// As Java spells a FLOAT or DOUBLE: "100.0", or "1.0E7".
std::string java_spelling(double real, const DataType& type);

// These throw ValueError.

/// With `cut_fraction`, "1.9" is 1.
std::int64_t text_to_integer(std::string_view text, const DataType& type, bool cut_fraction);
double text_to_real(std::string_view text, const DataType& type);

/// Keeps the low bits, as Java's casts do.
std::int64_t wrap_integer(std::int64_t number, const DataType& type);

}  // namespace weir::detail::query
