#pragma once

#include <map>
#include <memory>

#include "weir/detail/keyed_part.hpp"
#include "weir/detail/same_key.hpp"
#include "weir/detail/slot_index.hpp"

namespace weir::detail {

class TableBase;

/// How far a scan has come. It stays valid across evictions and checkpoints.
struct ScanCursor {
  std::uint64_t tag = 0;
  bool done() const { return tag == SlotIndex::end_of_tags; }
};
WEIR_RECORD(ScanCursor, tag);

/// One namespace of a table. The object lives until it is dropped; its entries can leave memory between steps.
class SpaceBase {
public:
  SpaceBase(TableBase& table, std::int64_t name);
  virtual ~SpaceBase();

  void prefetch(Tag tag) { index_.prefetch(tag); }
  /// Spares an empty space the growing, if about so many entries will follow.
  void reserve(std::size_t entries) {
    if (entries > 0) index_.reserve(entries);
  }
  /// The entries in memory.
  std::size_t resident() const { return index_.size(); }

protected:
  friend class TableBase;

  /// The next slots of a scan, valid until this table is scanned or this space is changed.
  const std::vector<void*>& next_slots(ScanCursor& cursor, std::size_t limit);
  /// Looks up `address` in the store; the bytes are valid until the next call.
  std::optional<std::string_view> read_store(FunctionRef<void(std::string&, std::uint32_t)> write_address);
  void erase_slot(void* slot);

  void mark_dirty(Tag& tag) {
    if ((tag & slot_flag::dirty) != 0) [[likely]]
      return;
    tag |= slot_flag::dirty;
    if (!changed_widely_) note_change(tag);
  }

  virtual void load(const Address& address, std::string_view value) = 0;
  virtual void write_slot(void* slot, Changes& changes) = 0;
  virtual std::size_t slot_heap_bytes(void* slot) const = 0;

  SlotIndex index_;
  TableBase& table_;
  std::int64_t name_;
  std::size_t erased_ = 0;
  bool spilled_ = false;
  bool stored_ = false;

private:
  void note_change(Tag tag);
  void write_back();
  void erase_each_stored();

  /// The tags of the dirty slots, so that a barrier need not look at the others. A slot that has gone may be listed.
  std::vector<Tag> changed_;
  /// So many have changed that they are not listed, and walking all slots is as quick.
  bool changed_widely_ = false;
};

class TableBase : public KeyedPart {
public:
  TableBase(PartContext context, SlotLayout layout);
  ~TableBase() override;

  /// The lowest namespace that is `from` or above, or the highest that is below `to`.
  std::optional<std::int64_t> first_space(std::int64_t from = min_time) const;
  std::optional<std::int64_t> last_space(std::int64_t to) const;
  /// The namespace, which is made if it is not there.
  SpaceBase& open(std::int64_t space);
  void drop(std::int64_t space);
  std::size_t resident() const { return layout_.entries; }
  /// Changes whenever slots may have moved because of an addition.
  std::size_t generation() const { return layout_.generation; }
  /// Counts a change that may have altered what an entry owns on the heap.
  void touch() { ++touches_; }
  /// A key's share of the heap is known at once, however large it is.
  void count_key(std::size_t heap) { heap_bytes_ += heap; }
  void uncount_key(std::size_t heap) { heap_bytes_ -= std::min(heap, heap_bytes_); }

  void write_back() override;
  void evict() override;
  bool spilled() const override { return spilled_spaces_ > 0; }
  void adopt(const Address& address, std::string_view value, bool fits) override;
  std::size_t memory_bytes(bool tight) override;

protected:
  friend class SpaceBase;

  virtual std::unique_ptr<SpaceBase> make_space(std::int64_t name) = 0;

private:
  void mark_spilled(SpaceBase& space);
  void note_changed_space(std::int64_t name);
  void load_small_spaces(std::int64_t first);

  PartContext context_;
  SlotLayout layout_;
  std::map<std::int64_t, std::unique_ptr<SpaceBase>> spaces_;
  /// Those with dirty slots. One that has been dropped may be listed.
  std::vector<std::int64_t> changed_spaces_;
  std::size_t spilled_spaces_ = 0;
  std::vector<void*> scanned_;
  std::string key_buffer_;
  std::string value_buffer_;

  std::size_t touches_ = 0;
  std::size_t heap_bytes_ = 0;
  std::size_t heap_per_touch_ = 0;
};

/// Keys to values within one namespace. A pointer or reference is valid until the next call on this space.
template <class K, class V>
class Space final : public SpaceBase {
public:
  struct Slot {
    Tag tag;
    K key;
    V value;
  };
  static constexpr bool owns_heap = !std::is_trivially_destructible_v<Slot>;

  using SpaceBase::SpaceBase;

  const V* find(KeyRef<K> key) {
    Slot* slot = locate(key);
    return slot != nullptr ? &slot->value : nullptr;
  }

  /// Like `find`, for changing the value.
  V* edit(KeyRef<K> key) {
    Slot* slot = locate(key);
    return slot != nullptr ? &changed(*slot) : nullptr;
  }

  /// The key's value, for changing; it is `V{}` at first.
  [[gnu::always_inline]] V& operator[](KeyRef<K> key) {
    Slot* slot = probe(key, slot_flag::dirty | slot_flag::stored);
    if (slot == nullptr) [[unlikely]]
      slot = find_or_add(key);
    return changed(*slot);
  }

  /// Where `tag` would most likely be. It asks for that cache line, and holds until the table is next added to.
  [[gnu::always_inline]] Slot* guess(Tag tag) const {
    const auto& shard = index_.shard_of(tag);
    Slot* const slot = reinterpret_cast<Slot*>(shard.slots) + index_.home(shard, tag);
    prefetch_line(slot);
    if constexpr (sizeof(Slot) > cache_line) prefetch_line(reinterpret_cast<const char*>(slot) + cache_line);
    if constexpr (sizeof(Slot) > cache_line / 2) prefetch_line(slot + 1);
    return slot;
  }

  /// Like `edit`, but null unless the key is at `guessed` or just after it. It chooses between them without a branch.
  [[gnu::always_inline]] V* edit_at(Slot* guessed, KeyRef<K> key) {
    constexpr Tag ignored = slot_flag::dirty | slot_flag::stored;
    const auto tag_at = [](const Slot* slot) { return *reinterpret_cast<const Tag*>(slot) | ignored; };
    const Tag wanted = key.tag | slot_flag::used | ignored;
    Slot* const slot =
        guessed + (static_cast<int>(tag_at(guessed) != wanted) & static_cast<int>(tag_at(guessed) != ignored));
    return tag_at(slot) == wanted && same_key(slot->key, key.key) ? &changed(*slot) : nullptr;
  }

  void erase(KeyRef<K> key) {
    if (Slot* slot = locate(key)) {
      if ((slot->tag & slot_flag::stored) != 0) slot->value = V{};
      if constexpr (owns_heap) table_.uncount_key(heap_bytes(slot->key));
      erase_slot(slot);
    }
  }

  /// Calls `visit(KeyRef, const V&)` for about `limit` more entries, and returns how many. It must not use this table.
  template <class Visit>
  std::size_t scan(ScanCursor& cursor, std::size_t limit, Visit&& visit) {
    const auto& slots = next_slots(cursor, limit);
    for (void* raw : slots) {
      const auto& slot = *static_cast<const Slot*>(raw);
      visit(KeyRef<K>{slot.key, slot.tag & ~slot_flag::all}, slot.value);
    }
    return slots.size();
  }

private:
  [[gnu::always_inline]] Slot* probe(KeyRef<K> key, Tag ignored_flags) const {
    const auto& shard = index_.shard_of(key.tag);
    auto* const slots = reinterpret_cast<Slot*>(shard.slots);
    for (std::size_t i = index_.home(shard, key.tag);;) {
      const Tag tag = *reinterpret_cast<const Tag*>(slots + i);
      const bool same_tag = (tag & ~(ignored_flags | slot_flag::used)) == key.tag && tag != 0;
      if (same_tag && same_key(slots[i].key, key.key)) [[likely]]
        return slots + i;
      if (tag == 0) return nullptr;
      ++i;
      if (i == shard.capacity) i = 0;
    }
  }

  V& changed(Slot& slot) {
    mark_dirty(slot.tag);
    if constexpr (owns_heap) table_.touch();
    return slot.value;
  }

  Slot* add(KeyRef<K> key, Tag flags) {
    if constexpr (owns_heap) {
      table_.touch();
      table_.count_key(heap_bytes(key.key));
    }
    return new (index_.insert(key.tag)) Slot{key.tag | slot_flag::used | flags, key.key, V{}};
  }

  Slot* add_stored(KeyRef<K> key, std::string_view bytes) {
    Slot* const slot = add(key, slot_flag::stored);
    decode(bytes, slot->value);
    if (!bytes.empty()) throw_damaged_bytes();
    return slot;
  }

  Slot* locate(KeyRef<K> key) {
    Slot* slot = probe(key, slot_flag::all);
    if (slot != nullptr) return (slot->tag & slot_flag::erased) == 0 ? slot : nullptr;
    return spilled_ ? fetch(key) : nullptr;
  }

  [[gnu::noinline]] Slot* fetch(KeyRef<K> key) {
    const auto bytes =
        read_store([&](std::string& out, std::uint32_t table) { Address::write(out, table, name_, key.key); });
    return bytes ? add_stored(key, *bytes) : nullptr;
  }

  [[gnu::noinline]] Slot* find_or_add(KeyRef<K> key) {
    if (Slot* slot = erased_ > 0 ? probe(key, slot_flag::all) : nullptr) {
      slot->tag &= ~slot_flag::erased;
      --erased_;
      return slot;
    }
    Slot* slot = spilled_ ? fetch(key) : nullptr;
    return slot != nullptr ? slot : add(key, 0);
  }

  void load(const Address& address, std::string_view value) override {
    const K key = from_bytes<K>(address.key);
    if (probe({key, address.tag}, slot_flag::all) == nullptr) add_stored({key, address.tag}, value);
  }

  void write_slot(void* raw, Changes& changes) override;

  std::size_t slot_heap_bytes(void* raw) const override {
    const auto& slot = *static_cast<const Slot*>(raw);
    return heap_bytes(slot.key) + heap_bytes(slot.value);
  }
};

/// (namespace, key) to value, at hash-table speed while it fits in memory and from the store when it does not.
template <class K, class V>
class Table final : public TableBase {
public:
  using Key = K;
  using Value = V;

  explicit Table(PartContext context) : TableBase{context, layout()}, id_{context.id} {}

  Space<K, V>& space(std::int64_t name = 0) { return static_cast<Space<K, V>&>(open(name)); }
  std::uint32_t id() const { return id_; }

private:
  using Slot = typename Space<K, V>::Slot;
  static_assert(alignof(Slot) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__, "weir: state cannot hold over-aligned types.");

  static SlotLayout layout() {
    SlotLayout layout{sizeof(Slot)};
    if constexpr (Space<K, V>::owns_heap) {
      layout.destroy = [](void* slot) { std::destroy_at(static_cast<Slot*>(slot)); };
    }
    if constexpr (!std::is_trivially_copyable_v<Slot>) {
      layout.relocate = [](void* from, void* to) {
        new (to) Slot{std::move(*static_cast<Slot*>(from))};
        std::destroy_at(static_cast<Slot*>(from));
      };
    }
    return layout;
  }

  std::unique_ptr<SpaceBase> make_space(std::int64_t name) override {
    return std::make_unique<Space<K, V>>(*this, name);
  }

  std::uint32_t id_;
};

template <class K, class V>
void Space<K, V>::write_slot(void* raw, Changes& changes) {
  const auto& slot = *static_cast<const Slot*>(raw);
  const auto table = static_cast<Table<K, V>&>(table_).id();
  if ((slot.tag & slot_flag::erased) != 0) changes.erase(table, name_, slot.key);
  else changes.put(table, name_, slot.key, slot.value);
}

}  // namespace weir::detail
