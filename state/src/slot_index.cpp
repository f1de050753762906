#include "weir/detail/slot_index.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "slot_memory.hpp"

namespace weir::detail {
namespace {

constexpr std::uint32_t max_depth = 18;
constexpr std::size_t most_sparse_bytes = 32 << 20;

// An empty index points here, so that a lookup needs no check for it.
alignas(64) std::byte no_slot[sizeof(Tag)]{};
const SlotIndex::Shard no_shard{no_slot, 1, 0};

Tag& tag_at(void* slot) { return *static_cast<Tag*>(slot); }

/// The tag after the first `entries` from `from` on, if there are more. It counts, as eviction spreads tags unevenly.
std::optional<std::uint64_t> end_of_first(std::size_t entries, Tag from, const SlotIndex::Shard& shard,
                                          std::size_t slot_bytes) {
  std::vector<Tag> tags;
  for (std::size_t i = 0; i < shard.capacity; ++i) {
    const Tag tag = tag_at(shard.slots + i * slot_bytes);
    if (tag != 0 && tag >= from) tags.push_back(tag);
  }
  if (tags.size() <= entries) return std::nullopt;
  const auto last = tags.begin() + static_cast<std::ptrdiff_t>(entries - 1);
  std::ranges::nth_element(tags, last);
  return std::uint64_t{*last | slot_flag::all} + 1;
}

}  // namespace

SlotIndex::SlotIndex(SlotLayout& layout) : directory_{&no_shard}, salt_{layout.salt}, layout_{layout} {}

// While a table fits the cache, probing is what costs; beyond that, memory is. Many small spaces count as one table.
bool SlotIndex::sparse(std::size_t shards) const {
  return shards < 4 && layout_.bytes < most_sparse_bytes && !layout_.dense;
}

bool SlotIndex::crowded(const Shard& shard) const {
  const std::size_t count = shards_[shard.number].count + 1;
  return sparse(shards_.size()) ? count * 3 > shard.capacity : count * 4 > std::size_t{shard.capacity} * 3;
}

std::size_t SlotIndex::full_capacity() const { return std::max<std::size_t>(slot_block_bytes / layout_.size, 256); }

void SlotIndex::reserve(std::size_t entries) {
  if (!shards_.empty()) return;
  const auto slots_for = [&](std::size_t shards) { return (sparse(shards) ? entries * 25 / 8 : entries * 3 / 2) + 2; };
  std::uint32_t depth = 0;
  while (depth < max_depth && slots_for(std::size_t{1} << depth) > full_capacity() << depth) ++depth;
  const std::size_t slots = slots_for(1);
  entries_.resize(std::size_t{1} << depth);
  shift_ = 32 - depth;
  for (std::uint32_t number = 0; number < entries_.size(); ++number) {
    shards_.push_back({static_cast<Tag>(std::uint64_t{number} << shift_), depth, 0});
    place(number, slots > full_capacity() / 2 ? full_capacity() : slots);
  }
}

void* SlotIndex::insert(Tag tag) {
  if (shards_.empty()) reserve(1);
  while (crowded(shard_of(tag))) grow(tag);
  ++size_;
  ++layout_.entries;
  return free_slot(tag);
}

void* SlotIndex::free_slot(Tag tag) {
  const Shard& shard = shard_of(tag);
  ++shards_[shard.number].count;
  std::size_t index = home(shard, tag);
  while (tag_at(slot_at(shard, index)) != 0) index = index + 1 == shard.capacity ? 0 : index + 1;
  return slot_at(shard, index);
}

void SlotIndex::move_slot(void* from, void* to) const {
  if (layout_.relocate != nullptr) layout_.relocate(layout_, from, to);
  else std::memcpy(to, from, layout_.size);
}

void SlotIndex::destroy_slot(void* slot) const {
  if (layout_.destroy != nullptr) layout_.destroy(layout_, slot);
}

void SlotIndex::place(std::uint32_t number, std::size_t capacity) {
  point_at({allocate_slots(capacity * layout_.size), static_cast<std::uint32_t>(capacity), number});
  layout_.bytes += capacity * layout_.size;
  ++layout_.generation;
}

void SlotIndex::point_at(const Shard& shard) {
  const auto& info = shards_[shard.number];
  std::fill_n(entries_.data() + (std::uint64_t{info.first_tag} >> shift_), entries_.size() >> info.depth, shard);
  directory_ = entries_.data();
}

void SlotIndex::release(const Shard& shard) {
  layout_.bytes -= shard.capacity * layout_.size;
  free_slots(shard.slots, shard.capacity * layout_.size);
}

void SlotIndex::grow(Tag tag) {
  const Shard old = shard_of(tag);
  const std::size_t full_capacity = this->full_capacity();
  auto& info = shards_[old.number];
  info.count = 0;
  if (old.capacity < full_capacity) {
    const std::size_t factor = old.capacity * layout_.size < slot_block_bytes / 32 ? 2 : 4;
    place(old.number, std::min(old.capacity * factor, full_capacity));
  } else if (info.depth == max_depth) {
    place(old.number, std::size_t{old.capacity} * 2);
  } else {
    if (info.depth == 32 - shift_) {
      entries_.resize(entries_.size() * 2);
      for (std::size_t i = entries_.size() - 1; i > 0; --i) entries_[i] = entries_[i / 2];
      --shift_;
    }
    ++info.depth;
    shards_.push_back({info.first_tag + (Tag{1} << (32 - info.depth)), info.depth, 0});
    place(old.number, full_capacity);
    place(static_cast<std::uint32_t>(shards_.size() - 1), full_capacity);
  }
  move_in(old);
}

/// Empties and releases a shard that the directory no longer has.
void SlotIndex::move_in(const Shard& old) {
  for (std::size_t i = 0; i < old.capacity; ++i) {
    void* slot = slot_at(old, i);
    if (tag_at(slot) != 0) move_slot(slot, free_slot(tag_at(slot) & ~slot_flag::all));
  }
  release(old);
}

std::uint64_t SlotIndex::thin_out(Tag from, std::size_t limit, FunctionRef<bool(void*)> leaves) {
  if (shards_.empty()) return end_of_tags;
  const Shard old = shard_of(from);
  ShardInfo& info = shards_[old.number];
  std::uint64_t end = scan_end(from, SIZE_MAX);
  if (info.count > limit) end = end_of_first(limit, from, old, layout_.size).value_or(end);
  std::size_t removed = 0;
  for (std::size_t i = 0; i < old.capacity; ++i) {
    void* slot = slot_at(old, i);
    if (tag_at(slot) == 0 || tag_at(slot) < from || tag_at(slot) >= end || !leaves(slot)) continue;
    destroy_slot(slot);
    tag_at(slot) = 0;
    ++removed;
  }
  size_ -= removed;
  layout_.entries -= removed;
  if (size_ == 0) {
    clear();
    return end_of_tags;
  }
  // The holes would end probes too soon, so the rest move to fresh slots.
  const std::size_t left = std::exchange(info.count, 0) - removed;
  place(old.number, shards_.size() == 1 ? std::min<std::size_t>(left * 2 + 2, old.capacity) : old.capacity);
  move_in(old);
  while (join_with_sibling(from)) {
  }
  return end;
}

/// Undoes a split, if the two halves have not split further and would leave the whole some room to grow.
bool SlotIndex::join_with_sibling(Tag tag) {
  const std::uint32_t depth = shards_[shard_of(tag).number].depth;
  if (depth == 0) return false;
  const Tag half = Tag{1} << (32 - depth);
  const Shard lower = shard_of(tag & ~half);
  const Shard upper = shard_of(tag | half);
  const bool both_whole = shards_[lower.number].depth == depth && shards_[upper.number].depth == depth;
  const std::size_t count = shards_[lower.number].count + shards_[upper.number].count;
  if (!both_whole || count * 8 > std::size_t{lower.capacity} * 5) return false;

  --shards_[lower.number].depth;
  point_at(lower);
  // The last shard takes the number that is free now.
  if (upper.number + 1 < shards_.size()) {
    Shard last = shard_of(shards_.back().first_tag);
    last.number = upper.number;
    shards_[last.number] = shards_.back();
    point_at(last);
  }
  shards_.pop_back();
  move_in(upper);
  return true;
}

void SlotIndex::remove(void* slot) {
  const Shard& shard = shard_of(tag_at(slot));
  --shards_[shard.number].count;
  --size_;
  --layout_.entries;
  destroy_slot(slot);
  // Later slots of the cluster shift back over the hole, unless that would put them before their home.
  const std::byte* const end = slot_at(shard, shard.capacity);
  auto* hole = static_cast<std::byte*>(slot);
  for (std::byte* next = hole;;) {
    next += layout_.size;
    if (next == end) next = shard.slots;
    if (tag_at(next) == 0) break;
    const std::byte* const wanted = slot_at(shard, home(shard, tag_at(next) & ~slot_flag::all));
    const bool stays = hole < next ? hole < wanted && wanted <= next : hole < wanted || wanted <= next;
    if (!stays) {
      move_slot(next, hole);
      hole = next;
    }
  }
  tag_at(hole) = 0;
}

void SlotIndex::clear() {
  if (layout_.destroy != nullptr) for_each(slot_flag::all, [&](void* slot) { destroy_slot(slot); });
  for (const auto& info : shards_) release(shard_of(info.first_tag));
  layout_.entries -= size_;
  size_ = 0;
  entries_ = std::vector<Shard>{};
  shards_ = std::vector<ShardInfo>{};
  directory_ = &no_shard;
  shift_ = 32;
}

std::uint64_t SlotIndex::scan_end(std::uint64_t from, std::size_t limit) const {
  if (shards_.empty()) return end_of_tags;
  const auto& info = shards_[shard_of(static_cast<Tag>(from)).number];
  const std::uint64_t width = end_of_tags >> info.depth;
  const std::uint64_t end = info.first_tag + width;
  return info.count <= limit ? end : std::min(end, from + (width * limit / info.count | slot_flag::all) + 1);
}

void SlotIndex::collect(std::uint64_t from, std::uint64_t to, std::vector<void*>& slots) const {
  slots.clear();
  if (shards_.empty()) return;
  const Shard& shard = shard_of(static_cast<Tag>(from));
  slots.resize(shards_[shard.number].count + 1);
  // Without a branch: whether a slot is used cannot be predicted.
  void** next = slots.data();
  const std::size_t step = layout_.size;
  for (std::byte *slot = shard.slots, *end = slot_at(shard, shard.capacity); slot != end; slot += step) {
    const Tag tag = tag_at(slot);
    *next = slot;
    next += static_cast<int>(tag & slot_flag::live) & static_cast<int>(tag - from < to - from);
  }
  slots.resize(static_cast<std::size_t>(next - slots.data()));
}

void* SlotIndex::find_flagged(Tag tag, Tag flags) const {
  const Shard& shard = shard_of(tag);
  for (std::size_t index = home(shard, tag);; index = index + 1 == shard.capacity ? 0 : index + 1) {
    const Tag found = tag_at(slot_at(shard, index));
    if (found == 0) return nullptr;
    if ((found & ~slot_flag::all) == tag && (found & flags) != 0) return slot_at(shard, index);
  }
}

void SlotIndex::for_each(Tag flags, FunctionRef<void(void*)> visit) const {
  for (const auto& info : shards_) {
    const Shard& shard = shard_of(info.first_tag);
    for (std::size_t i = 0; i < shard.capacity; ++i) {
      if ((tag_at(slot_at(shard, i)) & flags) != 0) visit(slot_at(shard, i));
    }
  }
}

void SlotIndex::remove_erased() {
  for_each(slot_flag::stored, [&](void* slot) {
    while (is_erased(tag_at(slot))) remove(slot);
  });
}

}  // namespace weir::detail
