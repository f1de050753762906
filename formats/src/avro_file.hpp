#pragma once

#include "formats/src/avro_schema.hpp"
#include "formats/src/file_encoder.hpp"
#include "formats/src/row_file.hpp"

// Avro's container files: a header with the schema, and then blocks of records.

namespace weir::detail {

inline constexpr std::string_view avro_magic = "Obj\x01";
/// The marker that follows the header and each block.
inline constexpr std::size_t avro_sync_bytes = 16;

/// See `open_row_file`.
std::unique_ptr<RowFile> open_avro_file(FileReader& file);

/// Gzip stands for Avro's deflate.
TypedOutput avro_output(Codec codec, AvroTimestamps timestamps = AvroTimestamps::local);

}  // namespace weir::detail
