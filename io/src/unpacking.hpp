#pragma once

#include "io/src/byte_stream.hpp"

namespace weir::detail {

/// The same bytes, or the unpacked ones if they start as gzip or zstd does. Reading throws Error if those are damaged.
std::unique_ptr<ByteStream> unpack_if_compressed(std::unique_ptr<ByteStream> stored);

bool is_compressed(FileReader& file);

/// Without a .gz or .zst at its end.
std::string_view without_compression_suffix(std::string_view name);

}  // namespace weir::detail
