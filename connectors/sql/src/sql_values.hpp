#pragma once

#include "core/src/column_batch.hpp"
#include "database.hpp"
#include "formats/src/column_value_parser.hpp"

// Values on their way to a database and back, which is always as text.
namespace weir::detail {

/// Respells a value of this type, as Weir writes it, for a database.
SqlValue sql_value(Dialect dialect, const TypeInfo& type, SqlValue text);

/// What selects a column, which is already in quotes, with all its digits.
std::string selection_of(Dialect dialect, const std::string& column, const TypeInfo& type);

/// Appends the first of a row's values, one for each column. Throws ValueError with a clause, and has then added
/// nothing.
void append_sql_row(ColumnValueParser& parser, const SqlRow& row, ColumnBatch& rows);

}  // namespace weir::detail
