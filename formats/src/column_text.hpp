#pragma once

#include "core/src/column.hpp"

// One value of a column as text, spelled as Flink's JSON format spells it.
namespace weir::detail {

/// A DECIMAL has its full scale, and a time its full precision: "2024-01-01 00:00:05.123", with a Z if it is an
/// instant. Bytes are in Base64, an interval is its months or milliseconds, and a double may be "NaN" or "Infinity".
/// A MAP or MULTISET is an object, or a list of pairs if a key is NULL or nested.
void write_json(std::string& out, const Column& column, std::size_t row);

void write_base64(std::string& out, std::string_view bytes);

/// As the text of a table's cell: nothing for NULL, what is nested as JSON, and the rest without quotes.
void write_text(std::string& out, const Column& column, std::size_t row);

}  // namespace weir::detail
