#pragma once

#include "arrow_abi.hpp"
#include "column_batch.hpp"

// Hands rows to another library through Arrow's C data interface, as a struct with a child for each column.
// The receiver calls `release` on each result, from any thread, and may first move children out of it.
namespace weir::detail {

/// Arrow lacks some of SQL's distinctions: a string's length and a time's exact precision are left out, and a MULTISET
/// becomes a map to counts.
[[nodiscard]] ArrowSchema export_schema(const Schema& schema);

/// Copies no value. The result stays as it is, whatever becomes of `batch`.
///
/// Times, marks and kinds are not part of it: whoever exports a changelog takes the kinds from the batch.
/// Throws Error for a map with a NULL key, which Arrow forbids.
[[nodiscard]] ArrowArray export_batch(ColumnBatch& batch);

}  // namespace weir::detail
