#pragma once

#include "column.hpp"

// The binary form of columns in checkpoints and between nodes (docs/checkpoint-format.md).
namespace weir::detail {

/// Appends the rows [from, to).
void encode_column(std::string& out, const Column& column, std::size_t from, std::size_t to);

/// Takes `count` rows from `in`. Throws Error if the bytes are damaged, having allocated no more than a few times `in`.
Column decode_column(std::string_view& in, const DataType& type, std::size_t count);

}  // namespace weir::detail
