#pragma once

#include "byte_stream.hpp"

namespace weir::detail {

/// Converts text from `encoding`, by iconv's name for it, to UTF-8. An empty name leaves the stream as it is. Throws
/// UsageError for an unknown one. Bytes that are not of that encoding become 0xFF, which is not UTF-8 either, so their
/// row is a bad one.
std::unique_ptr<ByteStream> convert_to_utf8(std::unique_ptr<ByteStream> stored, const std::string& encoding);

/// Throws that UsageError.
void check_encoding(const std::string& encoding);

}  // namespace weir::detail
