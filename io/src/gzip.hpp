#pragma once

#include "io/src/byte_stream.hpp"

namespace weir::detail {

/// The same bytes, or the unpacked ones if they start as gzip does. Reading throws Error for gzip that is damaged.
std::unique_ptr<ByteStream> unpack_if_gzipped(std::unique_ptr<ByteStream> stored);

bool is_gzipped(FileReader& file);

}  // namespace weir::detail
