#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "weir/detail/function_ref.hpp"
#include "weir/detail/key.hpp"

namespace weir::detail {

inline constexpr std::size_t cache_line = 64;
/// How many keys ahead an operator asks for their state.
inline constexpr std::size_t prefetch_distance = 16;

[[gnu::always_inline]] inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches for one without effect, and drops its calls.
  asm volatile("");
}

/// A slot starts with its tag, whose low bits are these flags. All zeroes is an empty slot.
namespace slot_flag {
inline constexpr Tag live = 1;    ///< Without it the entry is erased, and kept only until the store learns of that.
inline constexpr Tag dirty = 2;   ///< Changed since it was last handed to the store.
inline constexpr Tag stored = 4;  ///< The store has some version of it.
inline constexpr Tag recent = 8;  ///< Used again since it came into memory, or since eviction last passed it.
inline constexpr Tag all = 15;
}  // namespace slot_flag

inline bool is_erased(Tag tag) { return tag != 0 && (tag & slot_flag::live) == 0; }

/// What the index needs to know of a table's slots, and the table's running totals.
struct SlotLayout {
  std::size_t size = 0;
  /// Null where copying the bytes, or doing nothing, is enough.
  void (*relocate)(const SlotLayout& layout, void* from, void* to) = nullptr;
  void (*destroy)(const SlotLayout& layout, void* slot) = nullptr;
  /// For those two, where the slots' type is known only at run time.
  const void* description = nullptr;
  /// Differs between tables, so that one table's scan order is not another's worst insertion order.
  Tag salt = 1;
  /// Memory is short, so shards fill up however small the table is.
  bool dense = false;
  std::size_t bytes = 0;
  std::size_t entries = 0;
  std::size_t generation = 0;
};

/// The untyped part of a hash table: extendible hashing on a tag's top bits, over shards with linear probing.
///
/// Shards split one at a time, so growth never pauses for long or doubles the memory. Each covers a range of tags,
/// so a scan can stop at a tag and go on from there, even from the store.
class SlotIndex {
public:
  static constexpr std::uint64_t end_of_tags = std::uint64_t{1} << 32;

  struct Shard {
    std::byte* slots;
    std::uint32_t capacity;
    std::uint32_t number;
  };

  explicit SlotIndex(SlotLayout& layout);
  SlotIndex(const SlotIndex&) = delete;
  SlotIndex& operator=(const SlotIndex&) = delete;
  ~SlotIndex() { clear(); }

  const Shard& shard_of(Tag tag) const { return directory_[std::uint64_t{tag} >> shift_]; }
  /// Never a shard's last slot, so that the one after it is always there to look at.
  std::size_t home(const Shard& shard, Tag tag) const {
    return std::uint64_t{static_cast<Tag>(tag * salt_)} * (shard.capacity - 1) >> 32;
  }

  /// Asks for the memory of a key that will be used `prefetch_distance` calls from now.
  [[gnu::always_inline]] void prefetch(Tag tag) {
    const std::size_t size = layout_.size;
    const std::byte* slot = home_slot(tag);
    prefetch_line(slot);
    prefetch_line(slot + std::max(size, cache_line));
    if (size <= cache_line / 2) return;
    // For large slots those were the tags alone. Once they have come, they tell which slot to ask for whole.
    tag = std::exchange(awaited_[turn_++ % awaited_.size()], tag);
    const auto passed = [tag](const std::byte* at) {
      const Tag found = *reinterpret_cast<const Tag*>(at);
      return static_cast<std::size_t>(found != 0) & static_cast<std::size_t>((found & ~slot_flag::all) != tag);
    };
    slot = home_slot(tag);
    slot += passed(slot) * size;
    slot += passed(slot) * size;
    prefetch_line(slot);
    prefetch_line(slot + cache_line);
    if (size > 2 * cache_line) prefetch_line(slot + 2 * cache_line);
    if (size > 3 * cache_line) prefetch_line(slot + 3 * cache_line);
    prefetch_line(slot + size);
  }

  std::size_t size() const { return size_; }

  /// Makes room for about so many entries, if there is none yet.
  void reserve(std::size_t entries);

  /// Returns an empty slot for `tag`, which the caller fills at once. Other slots may move.
  void* insert(Tag tag);
  /// Other slots may move.
  void remove(void* slot);
  void clear();
  /// Goes through about `limit` entries from the tag `from` on, within one shard, and removes those that `leaves`
  /// picks. Gives back the memory that is then spare, and returns the tag at which it stopped.
  std::uint64_t thin_out(Tag from, std::size_t limit, FunctionRef<bool(void*)> leaves);

  /// Where a scan from `from` should stop to meet about `limit` entries, within one shard.
  std::uint64_t scan_end(std::uint64_t from, std::size_t limit) const;
  /// The slots with tags in [from, to), a range within one shard. Erased ones are left out.
  void collect(std::uint64_t from, std::uint64_t to, std::vector<void*>& slots) const;
  /// A slot with this tag and any of `flags`, or null.
  void* find_flagged(Tag tag, Tag flags) const;
  /// Visits every slot that has any of `flags`.
  void for_each(Tag flags, FunctionRef<void(void*)> visit) const;
  void remove_erased();

private:
  struct ShardInfo {
    Tag first_tag;
    std::uint32_t depth;
    std::uint32_t count;
  };

  std::byte* slot_at(const Shard& shard, std::size_t index) const { return shard.slots + index * layout_.size; }
  const std::byte* home_slot(Tag tag) const { return slot_at(shard_of(tag), home(shard_of(tag), tag)); }
  void* free_slot(Tag tag);
  void move_slot(void* from, void* to) const;
  void destroy_slot(void* slot) const;
  bool sparse(std::size_t shards) const;
  bool crowded(const Shard& shard) const;
  std::size_t full_capacity() const;
  void grow(Tag tag);
  void move_in(const Shard& old);
  bool join_with_sibling(Tag tag);
  void point_at(const Shard& shard);
  void place(std::uint32_t number, std::size_t capacity);
  void release(const Shard& shard);

  const Shard* directory_;
  std::uint64_t shift_ = 32;
  std::uint64_t salt_;
  SlotLayout& layout_;
  std::size_t size_ = 0;
  std::vector<Shard> entries_;
  std::vector<ShardInfo> shards_;
  std::array<Tag, prefetch_distance / 2> awaited_{};
  std::uint16_t turn_ = 0;
};

}  // namespace weir::detail
