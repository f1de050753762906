#pragma once

#include "core/src/schema.hpp"
#include "weir/detail/router.hpp"

namespace weir::detail {

/// For a keyed edge of column batches. `key` lists the key's columns; with none, all rows go to one instance.
/// A row goes where the like C++ key would: see `hash_keys`. Throws UsageError if the schema lacks a column.
Partitioner partition_by_columns(const Schema& schema, std::vector<std::size_t> key);

}  // namespace weir::detail
