#include "weir/detail/table.hpp"

#include <algorithm>

#include "store.hpp"

namespace weir::detail {
namespace {

/// What one step of a scan reads from the store, unless a single entry is larger.
constexpr std::size_t most_scanned_bytes = 1 << 20;
/// With no more entries than this, seeking a space in the store costs more than its entries do.
constexpr std::size_t small_space = 256;

}  // namespace

SpaceBase::SpaceBase(TableBase& table, std::int64_t name) : index_{table.layout_}, table_{table}, name_{name} {}

SpaceBase::~SpaceBase() = default;

const std::vector<void*>& SpaceBase::next_slots(ScanCursor& cursor, std::size_t limit) {
  if (spilled_ && cursor.tag == 0) table_.load_small_spaces(name_);
  std::uint64_t end = index_.scan_end(cursor.tag, limit);
  if (spilled_) {
    const auto id = table_.context_.id;
    std::size_t loaded = 0;
    std::size_t bytes = 0;
    Tag last = 0;
    table_.context_.store.scan(Address::bound(id, name_, static_cast<Tag>(cursor.tag)), Address::end_of(id, name_),
                               [&](std::string_view key, std::string_view value) {
                                 const auto address = Address::parse(key);
                                 // A step never ends between two keys with one tag.
                                 if ((loaded >= limit || bytes >= most_scanned_bytes) && address.tag != last)
                                   end = std::min<std::uint64_t>(end, address.tag);
                                 if (address.tag >= end) return false;
                                 load(address, value);
                                 last = address.tag;
                                 ++loaded;
                                 bytes += key.size() + value.size();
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
  tag |= slot_flag::erased;
  mark_dirty(tag);
  ++erased_;
}

void SpaceBase::note_change(Tag tag) {
  if (changed_.empty()) table_.note_changed_space(name_);
  changed_widely_ = changed_.size() >= resident() / 8;
  if (changed_widely_) changed_ = std::vector<Tag>{};
  else changed_.push_back(tag & ~slot_flag::all);
}

void SpaceBase::write_back() {
  const auto write = [&](void* slot) {
    write_slot(slot, table_.context_.changes);
    Tag& tag = *static_cast<Tag*>(slot);
    tag = (tag & ~slot_flag::dirty) | slot_flag::stored;
    stored_ = true;
  };
  if (changed_widely_) {
    index_.for_each(slot_flag::dirty, write);
    if (erased_ > 0) index_.remove_erased();
  }
  for (std::size_t i = 0; i < changed_.size(); ++i) {
    if (i + prefetch_distance < changed_.size()) index_.prefetch(changed_[i + prefetch_distance]);
    while (void* slot = index_.find_flagged(changed_[i], slot_flag::dirty)) {
      write(slot);
      if ((*static_cast<Tag*>(slot) & slot_flag::erased) != 0) index_.remove(slot);
    }
  }
  erased_ = 0;
  changed_.clear();
  changed_widely_ = false;
}

/// For a space that is about to be dropped, and has all its entries in memory.
void SpaceBase::erase_each_stored() {
  index_.for_each(slot_flag::stored, [&](void* slot) {
    *static_cast<Tag*>(slot) |= slot_flag::erased;
    write_slot(slot, table_.context_.changes);
  });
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
  SpaceBase& dropped = *found->second;
  if (dropped.stored_ && !dropped.spilled_ && dropped.resident() <= small_space) dropped.erase_each_stored();
  else if (dropped.stored_) context_.changes.drop(context_.id, space);
  if (dropped.spilled_) --spilled_spaces_;
  if (dropped.resident() > 0) heap_bytes_ -= heap_bytes_ / layout_.entries * dropped.resident();
  spaces_.erase(found);
}

void TableBase::note_changed_space(std::int64_t name) {
  // Without checkpoints nothing else empties the list.
  if (changed_spaces_.size() > 2 * spaces_.size()) {
    changed_spaces_.clear();
    for (const auto& [other, space] : spaces_) changed_spaces_.push_back(other);
  }
  changed_spaces_.push_back(name);
}

void TableBase::write_back() {
  for (const std::int64_t name : changed_spaces_) {
    if (const auto found = spaces_.find(name); found != spaces_.end()) found->second->write_back();
  }
  changed_spaces_.clear();
}

/// Reads the spilled spaces from `first` on in one go, as far as they fit into a small step.
void TableBase::load_small_spaces(std::int64_t first) {
  std::size_t entries = 0;
  std::size_t bytes = 0;
  auto space = spaces_.find(first);
  // Those that the scan has passed are whole in memory.
  const auto pass_until = [&](std::optional<std::int64_t> name) {
    for (; space != spaces_.end() && space->second->spilled_ && (!name || space->first < *name); ++space) {
      space->second->spilled_ = false;
      --spilled_spaces_;
    }
  };
  bool stopped = false;
  context_.store.scan(Address::bound(context_.id, first), Address::end_of(context_.id, max_time),
                      [&](std::string_view key, std::string_view value) {
                        const auto address = Address::parse(key);
                        pass_until(address.space);
                        const bool wanted =
                            space != spaces_.end() && space->first == address.space && space->second->spilled_;
                        stopped = !wanted || entries == small_space || bytes >= most_scanned_bytes;
                        if (!stopped) space->second->load(address, value);
                        ++entries;
                        bytes += key.size() + value.size();
                        return !stopped;
                      });
  if (!stopped) pass_until(std::nullopt);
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
  const std::size_t walk_cost = 16 + spaces_.size() + layout_.entries + heap_bytes_ / 256;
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
