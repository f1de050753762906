#include <algorithm>

#include "read_ahead.hpp"
#include "store_reader.hpp"
#include "weir/detail/table_base.hpp"

namespace weir::detail {

SpaceBase::SpaceBase(TableBase& table, std::int64_t name) : index_{table.layout_}, table_{table}, name_{name} {}

SpaceBase::~SpaceBase() = default;

std::uint64_t SpaceBase::load_range(std::uint64_t from, std::uint64_t to, std::size_t limit) {
  if (spilled() && from == 0) table_.load_small_spaces(name_);
  std::uint64_t end = std::min(to, index_.scan_end(from, limit));
  if (!spilled()) return end;
  std::size_t loaded = 0;
  std::size_t bytes = 0;
  Tag last = 0;
  const auto load_entry = [&](std::string_view key, std::string_view value) {
    const auto address = Address::parse(key);
    // A step never ends between two keys with one tag.
    if ((loaded >= limit || bytes >= most_bytes_read_at_once) && address.tag != last)
      end = std::min<std::uint64_t>(end, address.tag);
    if (address.tag >= end) return false;
    load(address, value);
    last = address.tag;
    ++loaded;
    bytes += key.size() + value.size();
    return true;
  };
  StoreReader {
    table_.backing()
  }
  -> scan(Address::bound(table_.id(), name_, static_cast<Tag>(from)), Address::end_of(table_.id(), name_), load_entry);
  // Loading may have split the shard.
  return std::min(end, index_.scan_end(from, SIZE_MAX));
}

const std::vector<void*>& SpaceBase::slots_in(std::uint64_t from, std::uint64_t to) {
  index_.collect(from, to, table_.scanned_);
  return table_.scanned_;
}

std::optional<std::string_view> SpaceBase::read_store(const void* key, Tag tag) {
  if (!table_.read_ahead_) table_.read_ahead_ = std::make_unique<ReadAhead>();
  ReadAhead& read_ahead = *table_.read_ahead_;
  StateBacking& backing = table_.backing();
  write_address(read_ahead.address.erase(), key);
  return read_ahead.get(backing, read_ahead.address, tag, [&](ReadAhead::AddAddress add) {
    if (backing.upcoming == nullptr) return;
    backing.upcoming->list(table_.key_type_, *this, tag, [&](const void* other, Tag other_tag) {
      return in_memory(other, other_tag) || add(other_tag, [&](std::string& out) { write_address(out, other); });
    });
  });
}

void SpaceBase::set_only_stored(std::size_t entries) {
  if (spilled()) --table_.spilled_spaces_;
  only_stored_ = entries;
  if (spilled()) ++table_.spilled_spaces_;
}

void SpaceBase::left_the_store_only() {
  if (spilled()) set_only_stored(only_stored_ - 1);
}

void SpaceBase::erase_slot(void* slot) {
  Tag& tag = *static_cast<Tag*>(slot);
  if ((tag & slot_flag::stored) == 0) {
    index_.remove(slot);
    return;
  }
  tag &= ~slot_flag::live;
  mark_dirty(tag);
  ++erased_;
}

void SpaceBase::revive_slot(void* slot) {
  *static_cast<Tag*>(slot) |= slot_flag::live;
  --erased_;
  table_.count_heap(slot_heap_bytes(slot));
}

void SpaceBase::erase_stored(const void* key) {
  std::string address;
  write_address(address, key);
  table_.backing().changes.add({address, std::nullopt});
  left_the_store_only();
}

void SpaceBase::note_change(Tag tag) {
  if (changed_.empty()) table_.note_changed_space(name_);
  changed_widely_ = changed_.size() >= resident() / 8;
  if (changed_widely_) changed_ = std::vector<Tag>{};
  else changed_.push_back(tag & ~slot_flag::all);
}

bool SpaceBase::write_back(std::size_t most_bytes) {
  Changes& changes = table_.backing().changes;
  const auto full = [&] { return changes.bytes() >= most_bytes; };
  const auto write = [&](void* slot) {
    write_slot(slot, changes);
    Tag& tag = *static_cast<Tag*>(slot);
    tag = (tag & ~slot_flag::dirty) | slot_flag::stored;
    stored_ = true;
  };
  if (changed_widely_) {
    index_.for_each(slot_flag::dirty, [&](void* slot) {
      if (!full()) write(slot);
    });
    if (full()) return false;
    if (erased_ > 0) index_.remove_erased();
  }
  for (; !changed_.empty(); changed_.pop_back()) {
    if (full()) return false;
    if (changed_.size() > prefetch_distance) index_.prefetch(changed_[changed_.size() - 1 - prefetch_distance]);
    while (void* slot = index_.find_flagged(changed_.back(), slot_flag::dirty)) {
      write(slot);
      if (is_erased(*static_cast<Tag*>(slot))) index_.remove(slot);
    }
  }
  erased_ = 0;
  changed_widely_ = false;
  return true;
}

/// For a space that is about to be dropped, and has all its entries in memory.
void SpaceBase::erase_each_stored() {
  index_.for_each(slot_flag::stored, [&](void* slot) {
    *static_cast<Tag*>(slot) &= ~slot_flag::live;
    write_slot(slot, table_.backing().changes);
  });
}

/// Gives a slot that was used lately a second chance. Returns whether it leaves memory.
bool SpaceBase::evict_slot(void* slot, bool may_spare) {
  Tag& tag = *static_cast<Tag*>(slot);
  if ((tag & slot_flag::recent) != 0) {
    tag &= ~slot_flag::recent;
    return false;
  }
  if (is_erased(tag)) {
    --erased_;
  } else {
    const Eviction eviction = table_.decide_eviction_ ? table_.decide_eviction_(name_, slot) : Eviction::stored;
    if (eviction == Eviction::spared && may_spare) return false;
    if (table_.layout_.destroy != nullptr) table_.uncount_heap(slot_heap_bytes(slot));
    if (eviction != Eviction::taken) {
      set_only_stored(only_stored_ + 1);
      stored_ = true;
    } else if ((tag & slot_flag::stored) != 0) {
      tag = (tag & ~slot_flag::live) | slot_flag::dirty;
    } else {
      return true;
    }
  }
  if ((tag & slot_flag::dirty) != 0) write_slot(slot, table_.backing().changes);
  return true;
}

}  // namespace weir::detail
