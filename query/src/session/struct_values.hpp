#pragma once

#include "formats/src/struct_cells.hpp"
#include "query/src/types/value.hpp"
#include "weir/detail/type_info.hpp"

// C++ values as SQL sees them, and back.
namespace weir::detail::query {

// These two throw ValueError with a predicate, for a value that the other side cannot hold.

Value to_sql_value(const TypeInfo& type, const void* value);
/// `target` is default-constructed.
void from_sql_value(const Value& value, const TypeInfo& type, void* target);

// The same two for a column at a time.
void append_fields(Column& column, const TypeInfo& type, Strided fields);
void fill_fields(const Column& column, std::size_t first_row, const TypeInfo& type, Strided fields);

}  // namespace weir::detail::query
