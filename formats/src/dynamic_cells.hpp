#pragma once

#include "core/src/column_batch.hpp"
#include "core/src/dynamic.hpp"

// SQL's values as Dynamic ones, and back.
namespace weir::detail {

/// A time loses what it has past the microsecond, and an interval of months is their number.
void add_cell(Dynamic& out, const Column& column, std::size_t row);
/// As a map.
void add_row(Dynamic& out, const ColumnBatch& rows, std::size_t row);

/// Throws ValueError with a predicate if the column's type cannot hold the value. A decimal is rounded to its scale.
void append_cell(Column& column, DynamicView value);

}  // namespace weir::detail
