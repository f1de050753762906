#pragma once

#include "column.hpp"

// Checkpoints depend on these hashes, as they do on those of key.hpp.
namespace weir::detail {

/// Hashes the key of each row from `first_row` on, until `hashes` is full. `key` lists some of `columns`.
///
/// The hash is `hash_key` of the like C++ value: one column is its value, several are a tuple, a ROW is a struct, and
/// what is nullable is an optional. So keys that are to meet, as a join's are, need the same types, nullability
/// included. Values that are equal in SQL hash alike: 0.0 and -0.0, all NaNs, and maps in any order.
void hash_keys(std::span<const Column> columns, std::span<const std::size_t> key, std::size_t first_row,
               std::span<std::uint64_t> hashes);

}  // namespace weir::detail
