#pragma once

#include <cstddef>

namespace weir::detail {

/// The size of a full-grown shard.
inline constexpr std::size_t slot_block_bytes = 256 << 10;

/// Zeroed memory. Full-grown shards come from a pool of huge pages, which spares large tables most TLB misses.
std::byte* allocate_slots(std::size_t bytes);
void free_slots(std::byte* slots, std::size_t bytes);
/// Gives the system the memory that the pool keeps for later.
void release_free_slots();

}  // namespace weir::detail
