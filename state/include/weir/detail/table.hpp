#pragma once

#include "weir/detail/same_key.hpp"
#include "weir/detail/table_base.hpp"

namespace weir::detail {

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

  /// Like `find`, but a value that is in the store only is not kept in memory. It is decoded into `room`.
  const V* peek(KeyRef<K> key, V& room) {
    if (in_memory(&key.key, key.tag) || !spilled()) return find(key);
    const auto bytes = read_store(&key.key, key.tag);
    if (bytes) room = from_bytes<V>(*bytes);
    return bytes ? &room : nullptr;
  }

  /// Like `find`, for changing the value.
  V* edit(KeyRef<K> key) {
    Slot* slot = locate(key);
    return slot != nullptr ? &changed(*slot) : nullptr;
  }

  /// The key's value, for changing; it is `V{}` at first.
  [[gnu::always_inline]] V& operator[](KeyRef<K> key) {
    Slot* slot = probe(key, flags_of_live);
    if (slot != nullptr) [[likely]]
      slot->tag |= slot_flag::recent;
    else slot = find_or_add(key, spilled());
    return changed(*slot);
  }

  /// The same for a key that is known to have no value, which spares a look into the store.
  V& add_new(KeyRef<K> key) { return changed(*find_or_add(key, /*may_be_stored=*/false)); }

  /// Where `tag` would most likely be. It asks for that cache line, and holds until the table is next added to.
  [[gnu::always_inline]] Slot* guess(Tag tag) const {
    const auto& shard = index_.shard_of(tag);
    Slot* const slot = reinterpret_cast<Slot*>(shard.slots) + index_.home(shard, tag);
    prefetch_line(slot);
    if constexpr (sizeof(Slot) > cache_line) prefetch_line(reinterpret_cast<const char*>(slot) + cache_line);
    if constexpr (sizeof(Slot) > cache_line / 2) prefetch_line(slot + 1);
    return slot;
  }

  /// The value that a key with this tag most likely has, or null. It is good only for asking for memory ahead.
  [[gnu::always_inline]] const V* likely_value(Tag tag) const {
    const auto& shard = index_.shard_of(tag);
    const auto* const slots = reinterpret_cast<const Slot*>(shard.slots);
    for (std::size_t i = index_.home(shard, tag); i < shard.capacity; ++i) {
      const Tag found = *reinterpret_cast<const Tag*>(slots + i);
      if (found == 0) break;
      if ((found & ~slot_flag::all) == tag) return &slots[i].value;
    }
    return nullptr;
  }

  /// Like `edit`, but null unless the key is at `guessed` or just after it. It chooses between them without a branch.
  [[gnu::always_inline]] V* edit_at(Slot* guessed, KeyRef<K> key) {
    constexpr Tag ignored = flags_of_live;
    const auto tag_at = [](const Slot* slot) { return *reinterpret_cast<const Tag*>(slot) | ignored; };
    const Tag wanted = key.tag | slot_flag::all;
    Slot* const slot =
        guessed + (static_cast<int>(tag_at(guessed) != wanted) & static_cast<int>(tag_at(guessed) != ignored));
    if (tag_at(slot) != wanted || !same_key(slot->key, key.key)) return nullptr;
    slot->tag |= slot_flag::recent;
    return &changed(*slot);
  }

  void erase(KeyRef<K> key) {
    if (Slot* slot = locate(key)) {
      if constexpr (owns_heap) table_.uncount_heap(slot_heap_bytes(slot));
      if ((slot->tag & slot_flag::stored) != 0) free_value(slot->value);
      erase_slot(slot);
    }
  }

  /// Erases a key that has a value, without reading the store. It must not be used again, but through `add_new`.
  void erase_unread(KeyRef<K> key) {
    if (in_memory(&key.key, key.tag)) erase(key);
    else erase_stored(&key.key);
  }

  /// For what the caller adds to a value, so that large items are counted at once.
  void count_heap(std::size_t bytes) { table_.count_heap(bytes); }

  /// Calls `visit(KeyRef, const V&)` for about `limit` more entries, and returns how many. It must not use this table.
  template <class Visit>
  std::size_t scan(ScanCursor& cursor, std::size_t limit, Visit&& visit) {
    const std::uint64_t from = cursor.tag;
    cursor.tag = load_range(from, SlotIndex::end_of_tags, limit);
    return scan_loaded(from, cursor.tag, visit);
  }

  /// The same for a range that `load_range` gave, or a part of one.
  template <class Visit>
  std::size_t scan_loaded(std::uint64_t from, std::uint64_t to, Visit&& visit) {
    const auto& slots = slots_in(from, to);
    for (void* raw : slots) {
      const auto& slot = *static_cast<const Slot*>(raw);
      visit(KeyRef<K>{slot.key, slot.tag & ~slot_flag::all}, slot.value);
    }
    return slots.size();
  }

private:
  /// Those that a live slot may or may not have.
  static constexpr Tag flags_of_live = slot_flag::all & ~slot_flag::live;

  /// Finds the key's slot if it has all flags but the `optional` ones.
  [[gnu::always_inline]] Slot* probe(KeyRef<K> key, Tag optional) const {
    const auto& shard = index_.shard_of(key.tag);
    auto* const slots = reinterpret_cast<Slot*>(shard.slots);
    for (std::size_t i = index_.home(shard, key.tag);;) {
      const Tag tag = *reinterpret_cast<const Tag*>(slots + i);
      const bool same_tag = (tag | optional) == (key.tag | slot_flag::all) && tag != 0;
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

  /// Assigning an empty value would leave a string or list its memory.
  static void free_value(V& value) {
    std::destroy_at(&value);
    new (&value) V{};
  }

  Slot* add(KeyRef<K> key, Tag flags) {
    if constexpr (owns_heap) table_.count_heap(heap_bytes(key.key));
    return new (index_.insert(key.tag)) Slot{key.tag | slot_flag::live | flags, key.key, V{}};
  }

  Slot* add_stored(KeyRef<K> key, std::string_view bytes) {
    Slot* const slot = add(key, slot_flag::stored);
    decode(bytes, slot->value);
    if (!bytes.empty()) throw_damaged_bytes();
    if constexpr (owns_heap) table_.count_heap(heap_bytes(slot->value));
    left_the_store_only();
    return slot;
  }

  Slot* locate(KeyRef<K> key) {
    Slot* slot = probe(key, slot_flag::all);
    if (slot == nullptr) return spilled() ? fetch(key) : nullptr;
    slot->tag |= slot_flag::recent;
    return (slot->tag & slot_flag::live) != 0 ? slot : nullptr;
  }

  [[gnu::noinline]] Slot* fetch(KeyRef<K> key) {
    const auto bytes = read_store(&key.key, key.tag);
    return bytes ? add_stored(key, *bytes) : nullptr;
  }

  [[gnu::noinline]] Slot* find_or_add(KeyRef<K> key, bool may_be_stored) {
    if (Slot* slot = erased_ > 0 ? probe(key, slot_flag::all) : nullptr) {
      revive_slot(slot);
      return slot;
    }
    Slot* slot = may_be_stored ? fetch(key) : nullptr;
    return slot != nullptr ? slot : add(key, 0);
  }

  void write_address(std::string& out, const void* key) const override {
    Address::write(out, table_.id(), name_, *static_cast<const K*>(key));
  }

  bool in_memory(const void* key, Tag tag) const override {
    return probe({*static_cast<const K*>(key), tag}, slot_flag::all) != nullptr;
  }

  void load(const Address& address, std::string_view value) override {
    const K key = from_bytes<K>(address.key);
    if (!in_memory(&key, address.tag)) add_stored({key, address.tag}, value);
  }

  void write_slot(void* raw, Changes& changes) override {
    const auto& slot = *static_cast<const Slot*>(raw);
    if (is_erased(slot.tag)) changes.erase(table_.id(), name_, slot.key);
    else changes.put(table_.id(), name_, slot.key, slot.value);
  }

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

  explicit Table(PartContext context) : TableBase{context, layout(), key_type_of<K>} {}

  Space<K, V>& space(std::int64_t name = 0) { return static_cast<Space<K, V>&>(open(name)); }

  /// Has `decide(space, KeyRef, const V&)` give each entry's Eviction. It must not use this table.
  template <class Decide>
  void decide_evictions(Decide decide) {
    decide_eviction_ = [decide](std::int64_t space, void* raw) {
      const auto& slot = *static_cast<const Slot*>(raw);
      return decide(space, KeyRef<K>{slot.key, slot.tag & ~slot_flag::all}, slot.value);
    };
  }

private:
  using Slot = typename Space<K, V>::Slot;
  static_assert(alignof(Slot) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__, "weir: state cannot hold over-aligned types.");

  static SlotLayout layout() {
    SlotLayout layout{sizeof(Slot)};
    if constexpr (Space<K, V>::owns_heap) {
      layout.destroy = [](const SlotLayout&, void* slot) { std::destroy_at(static_cast<Slot*>(slot)); };
    }
    if constexpr (!std::is_trivially_copyable_v<Slot>) {
      layout.relocate = [](const SlotLayout&, void* from, void* to) {
        new (to) Slot{std::move(*static_cast<Slot*>(from))};
        std::destroy_at(static_cast<Slot*>(from));
      };
    }
    return layout;
  }

  std::unique_ptr<SpaceBase> make_space(std::int64_t name) override {
    return std::make_unique<Space<K, V>>(*this, name);
  }
};

}  // namespace weir::detail
