#include "weir/detail/table.hpp"

#include <algorithm>

#include "store.hpp"

namespace weir::detail {

SpaceBase::SpaceBase(TableBase& table, std::int64_t name) : index_{table.layout_}, table_{table}, name_{name} {}

SpaceBase::~SpaceBase() = default;

const std::vector<void*>& SpaceBase::next_slots(ScanCursor& cursor, std::size_t limit) {
  std::uint64_t end = index_.scan_end(cursor.tag, limit);
  if (spilled_) {
    constexpr std::size_t most_bytes = 1 << 20;
    const auto id = table_.context_.id;
    std::size_t loaded = 0;
    std::size_t bytes = 0;
    Tag last = 0;
    table_.context_.store.scan(Address::bound(id, name_, static_cast<Tag>(cursor.tag)), Address::end_of(id, name_),
                               [&](std::string_view key, std::string_view value) {
                                 const auto address = Address::parse(key);
                                 // A step never ends between two keys with one tag.
                                 if ((loaded >= limit || bytes >= most_bytes) && address.tag != last)
                                   end = std::min<std::uint64_t>(end, address.tag);
                                 if (address.tag >= end) return false;
                                 load(address, value);
                                 last = address.tag;
                                 ++loaded;
                                 bytes += value.size();
                                 return true;
                               });
    end = std::min(end, index_.scan_end(cursor.tag, SIZE_MAX));  // Loading may have split the shard.
  }
  index_.collect(cursor.tag, end, table_.scanned_);
  cursor.tag = end;
  return table_.scanned_;
}

std::optional<std::string_view> SpaceBase::read_store(FunctionRef<void(std::string&, std::uint32_t)> write_address) {
  table_.key_buffer_.clear();
  write_address(table_.key_buffer_, table_.context_.id);
  if (!table_.context_.store.get(table_.key_buffer_, table_.value_buffer_)) return std::nullopt;
  return table_.value_buffer_;
}

void SpaceBase::erase_slot(void* slot) {
  Tag& tag = *static_cast<Tag*>(slot);
  if ((tag & slot_flag::stored) == 0) {
    index_.remove(slot);
    return;
  }
  tag |= slot_flag::erased | slot_flag::dirty;
  ++erased_;
}

TableBase::TableBase(PartContext context, SlotLayout layout) : context_{context}, layout_{layout} {
  layout_.salt = context.salt;
}

TableBase::~TableBase() = default;

std::optional<std::int64_t> TableBase::first_space(std::int64_t from) const {
  const auto found = spaces_.lower_bound(from);
  return found == spaces_.end() ? std::nullopt : std::optional{found->first};
}

std::optional<std::int64_t> TableBase::last_space(std::int64_t to) const {
  const auto above = spaces_.lower_bound(to);
  return above == spaces_.begin() ? std::nullopt : std::optional{std::prev(above)->first};
}

SpaceBase& TableBase::open(std::int64_t space) {
  auto& entry = spaces_[space];
  if (!entry) entry = make_space(space);
  return *entry;
}

void TableBase::drop(std::int64_t space) {
  const auto found = spaces_.find(space);
  if (found == spaces_.end()) return;
  const SpaceBase& dropped = *found->second;
  if (dropped.stored_) context_.changes.drop(context_.id, space);
  if (dropped.spilled_) --spilled_spaces_;
  if (dropped.resident() > 0) heap_bytes_ -= heap_bytes_ / layout_.entries * dropped.resident();
  spaces_.erase(found);
}

void TableBase::write_back() {
  for (const auto& entry : spaces_) {
    SpaceBase& space = *entry.second;
    space.index_.for_each(slot_flag::dirty, [&](void* slot) {
      space.write_slot(slot, context_.changes);
      Tag& tag = *static_cast<Tag*>(slot);
      tag = (tag & ~slot_flag::dirty) | slot_flag::stored;
      space.stored_ = true;
    });
    if (space.erased_ > 0) space.index_.remove_erased();
    space.erased_ = 0;
  }
}

void TableBase::mark_spilled(SpaceBase& space) {
  if (!space.spilled_) ++spilled_spaces_;
  space.spilled_ = true;
}

void TableBase::evict() {
  for (const auto& [name, space] : spaces_) {
    if (space->resident() > 0) mark_spilled(*space);
    space->index_.clear();
  }
  heap_bytes_ = 0;
  touches_ = 0;
}

void TableBase::adopt(const Address& address, std::string_view value, bool fits) {
  auto& space = open(address.space);
  space.stored_ = true;
  if (fits) space.load(address, value);
  else mark_spilled(space);
}

std::size_t TableBase::memory_bytes(bool tight) {
  // Values change in place, so their heap is measured anew once enough changes have paid for the walk.
  const std::size_t walk_cost = 16 + layout_.entries + heap_bytes_ / 256;
  if (touches_ >= walk_cost * (tight ? 1 : 8)) {
    std::size_t measured = 0;
    for (const auto& entry : spaces_) {
      entry.second->index_.for_each(slot_flag::used,
                                    [&](void* slot) { measured += entry.second->slot_heap_bytes(slot); });
    }
    heap_per_touch_ = (std::max(measured, heap_bytes_) - heap_bytes_) / touches_;
    heap_bytes_ = measured;
    touches_ = 0;
  }
  return layout_.bytes + heap_bytes_ + touches_ * heap_per_touch_;
}

}  // namespace weir::detail
