#pragma once

#include "weir/detail/entry_address.hpp"

// How a PartialLog lies in a store and in checkpoints. A chunk is one entry. Its value is a head, and then for each
// partial the key group as 16 bits, the key and the value.
namespace weir::detail {

struct ChunkHead {
  std::int64_t space = 0;
  std::uint32_t partition = 0;
  std::uint64_t partials = 0;
  /// None of its partials is due before this.
  Millis due = max_time;
};
WEIR_RECORD(ChunkHead, space, partition, partials, due);

/// Chunks are numbered as they are written, so that a new file of the store overlaps no older one.
inline std::string chunk_address(std::uint32_t table, std::int64_t number) {
  std::string address;
  Address::write_head(address, table, number, 0, 0);
  return address;
}

}  // namespace weir::detail
