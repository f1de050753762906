#pragma once

#include "core/src/column_batch.hpp"
#include "support.hpp"

/// Of one to five fields, of any of SQL's types, nested up to three deep.
weir::detail::SchemaPtr random_schema(Random& random);

/// Rows with NULLs, long strings and the extremes of each type, all of which CSV and JSON can spell.
/// They are inserts, with times that rise from 0.
std::unique_ptr<weir::detail::ColumnBatch> random_rows(Random& random, const weir::detail::SchemaPtr& schema,
                                                       Int count);

/// Makes some of the rows updates and deletes.
void randomize_kinds(Random& random, weir::detail::ColumnBatch& batch);

/// Each row as a JSON object.
Lines json_of(weir::detail::ColumnBatch& batch);

/// Such as `+I 12 {"a":1}`: the kind, the time and the row.
Lines changes_of(weir::detail::ColumnBatch& batch);

/// A batch from rows in JSON.
std::unique_ptr<weir::detail::ColumnBatch> rows_from_json(const weir::detail::SchemaPtr& schema, const Lines& rows);
