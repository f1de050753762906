#pragma once

#include "weir/detail/changes.hpp"

// RocksDB keeps keys in its indexes and in its list of files, and those stay in memory. So a long key is stored as its
// start and a hash of 128 bits, and is whole only in its value.
namespace weir::detail {

inline constexpr std::size_t longest_stored_key = 512;

/// A long key's stored form is long too.
inline bool is_long_key(std::string_view key) { return key.size() > longest_stored_key; }

void append_stored_key(std::string& out, std::string_view key);
/// The value to store for a put of a long key.
std::string entry_with_long_key(const Change& put);
/// The key and value that were written.
Change unpack_entry(std::string_view stored_key, std::string_view stored_value);

}  // namespace weir::detail
