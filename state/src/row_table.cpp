#include "row_table.hpp"

namespace weir::detail {
namespace {

std::size_t rounded_up(std::size_t size, std::size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

std::size_t heap_bytes_of(PackedKey key) { return key.is_long() ? key.bytes().size() : 0; }

}  // namespace

RowTable::Form::Form(std::span<const Field> key, std::span<const Field> values)
    : key_type{key},
      value_type{values},
      row{values},
      key_words{PackedKey::words_for(key)},
      row_offset{rounded_up(key_words * sizeof(std::uint64_t), row.alignment())},
      slot_size{rounded_up(row_offset + row.size(), row.alignment())},
      keys_may_be_long{key_words >= 3} {}

SlotLayout RowTable::Form::slot_layout() const {
  SlotLayout layout{.size = slot_size, .description = this};
  if (row.has_strings()) {
    layout.relocate = [](const SlotLayout& own, void* from, void* to) {
      const auto& form = *static_cast<const Form*>(own.description);
      std::memcpy(to, from, form.slot_size);
      form.row.finish_move(static_cast<std::byte*>(from) + form.row_offset,
                           static_cast<std::byte*>(to) + form.row_offset);
    };
  }
  if (row.has_strings() || keys_may_be_long) {
    layout.destroy = [](const SlotLayout& own, void* slot) {
      const auto& form = *static_cast<const Form*>(own.description);
      form.row.destroy(static_cast<std::byte*>(slot) + form.row_offset);
      if (const PackedKey key{static_cast<const std::uint64_t*>(slot)}; key.is_long()) delete[] key.bytes().data();
    };
  }
  return layout;
}

RowTable& RowTable::declare(InstanceState& state, const std::string& name, const PackedKeys& keys,
                            std::span<const Field> values) {
  const auto form = std::make_shared<const Form>(keys.fields(), values);
  const auto make = [&](PartContext context) { return std::unique_ptr<KeyedPart>{new RowTable{context, form}}; };
  return static_cast<RowTable&>(state.declare_part({name}, form->key_type.get(), form->value_type.get(), make));
}

RowSpace::RowSpace(RowTable& table, std::int64_t name)
    : SpaceBase{table, name},
      row_{table.row()},
      key_words_{table.form_->key_words},
      row_offset_{table.form_->row_offset},
      slot_size_{table.form_->slot_size},
      has_strings_{row_.has_strings()} {}

std::byte* RowSpace::probe(PackedKey key) const {
  const auto& shard = index_.shard_of(key.tag());
  for (std::size_t i = index_.home(shard, key.tag());; i = i + 1 == shard.capacity ? 0 : i + 1) {
    std::byte* const slot = shard.slots + i * slot_size_;
    if (tag_at(slot) == 0) return nullptr;
    if ((tag_at(slot) & ~slot_flag::all) == key.tag() && key_at(slot).equals(key, key_words_)) return slot;
  }
}

std::byte* RowSpace::operator[](PackedKey key) {
  std::byte* slot = probe(key);
  if (slot != nullptr && !is_erased(tag_at(slot))) tag_at(slot) |= slot_flag::recent;
  else slot = add_or_fetch(key, slot);
  mark_dirty(tag_at(slot));
  if (has_strings_) table_.touch();
  return slot + row_offset_;
}

/// Most keys are at their home or just after it, and it chooses between those without a branch. A `KeyWords` of zero
/// stands for any number. `missed` is kept at the key that is being looked for in the store.
template <std::size_t KeyWords>
void RowSpace::edit_all_with(const PackedKeys& keys, std::size_t from, std::span<std::byte*> rows,
                             std::size_t& missed) {
  constexpr Tag ignored = slot_flag::all & ~slot_flag::live;
  const std::size_t words = KeyWords > 0 ? KeyWords : key_words_;
  const std::size_t slot_size = slot_size_;
  const std::size_t row_offset = row_offset_;
  const std::size_t count = keys.size();
  const std::uint64_t* const all_words = keys[0].words();
  const auto home_of = [&](Tag tag) {
    const auto& shard = index_.shard_of(tag);
    return shard.slots + index_.home(shard, tag) * slot_size;
  };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t index = from + i;
    if (index + prefetch_distance < count) {
      const std::byte* const ahead = home_of(PackedKey{all_words + (index + prefetch_distance) * words}.tag());
      prefetch_line(ahead);
      if (slot_size > cache_line / 2) prefetch_line(ahead + cache_line);
      prefetch_line(ahead + 2 * slot_size - 1);
    }
    const PackedKey key{all_words + index * words};
    const Tag wanted = key.tag() | slot_flag::all;
    std::byte* slot = home_of(key.tag());
    const Tag at_home = tag_at(slot) | ignored;
    slot += (static_cast<std::size_t>(at_home != wanted) & static_cast<std::size_t>(at_home != ignored)) * slot_size;
    if ((tag_at(slot) | ignored) == wanted && key_at(slot).equals(key, words)) [[likely]] {
      tag_at(slot) |= slot_flag::recent;
      mark_dirty(tag_at(slot));
      rows[i] = slot + row_offset;
    } else {
      missed = index;
      rows[i] = (*this)[key];
    }
  }
}

void RowSpace::edit_all(const PackedKeys& keys, std::size_t from, std::span<std::byte*> rows) {
  std::size_t missed = from;
  const auto list_upcoming = [&](SpaceBase&, Tag, UpcomingKeys::Visit visit) {
    for (std::size_t later = missed; later < keys.size() && visit(keys[later].words(), keys[later].tag());) ++later;
  };
  const UpcomingKeys upcoming{table_.backing(), &table_, list_upcoming};
  const std::size_t generation = table_.generation();
  switch (key_words_) {
    case 2: edit_all_with<2>(keys, from, rows, missed); break;
    case 3: edit_all_with<3>(keys, from, rows, missed); break;
    case 4: edit_all_with<4>(keys, from, rows, missed); break;
    default: edit_all_with<0>(keys, from, rows, missed);
  }
  if (has_strings_) table_.touch(rows.size());
  if (table_.generation() == generation) return;
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = probe(keys[from + i]) + row_offset_;
}

std::byte* RowSpace::add(PackedKey key, Tag flags) {
  auto* const slot = static_cast<std::byte*>(index_.insert(key.tag()));
  std::memcpy(slot, key.words(), key_words_ * sizeof(std::uint64_t));
  tag_at(slot) = key.tag() | slot_flag::live | flags;
  row_.construct(slot + row_offset_);
  if (key.is_long()) {
    char* const own = new char[key.bytes().size()];
    std::ranges::copy(key.bytes(), own);
    std::memcpy(slot + sizeof(std::uint64_t), &own, sizeof own);
    table_.count_heap(heap_bytes_of(key));
  }
  return slot;
}

std::byte* RowSpace::add_stored(PackedKey key, std::string_view bytes) {
  std::byte* const slot = add(key, slot_flag::stored);
  row_.decode(bytes, slot + row_offset_);
  table_.count_heap(row_.heap_bytes(slot + row_offset_));
  left_the_store_only();
  return slot;
}

std::byte* RowSpace::locate(PackedKey key) {
  if (std::byte* slot = probe(key)) {
    tag_at(slot) |= slot_flag::recent;
    return is_erased(tag_at(slot)) ? nullptr : slot;
  }
  const auto bytes = spilled() ? read_store(key.words(), key.tag()) : std::nullopt;
  return bytes ? add_stored(key, *bytes) : nullptr;
}

std::byte* RowSpace::add_or_fetch(PackedKey key, std::byte* erased) {
  if (erased != nullptr) {
    revive_slot(erased);
    return erased;
  }
  std::byte* const fetched = spilled() ? locate(key) : nullptr;
  return fetched != nullptr ? fetched : add(key, 0);
}

const std::byte* RowSpace::find(PackedKey key) {
  const std::byte* const slot = locate(key);
  return slot != nullptr ? slot + row_offset_ : nullptr;
}

void RowSpace::erase(PackedKey key) {
  std::byte* const slot = locate(key);
  if (slot == nullptr) return;
  table_.uncount_heap(slot_heap_bytes(slot));
  row_.destroy(slot + row_offset_);
  row_.construct(slot + row_offset_);
  erase_slot(slot);
}

std::size_t RowSpace::scan(ScanCursor& cursor, std::size_t limit,
                           FunctionRef<void(PackedKey, const std::byte*)> visit) {
  const std::uint64_t from = cursor.tag;
  cursor.tag = load_range(from, SlotIndex::end_of_tags, limit);
  const auto& slots = slots_in(from, cursor.tag);
  for (const void* slot : slots) visit(key_at(slot), static_cast<const std::byte*>(slot) + row_offset_);
  return slots.size();
}

void RowSpace::erase_if(ScanCursor& cursor, std::size_t limit, FunctionRef<bool(PackedKey, const std::byte*)> goes) {
  // Erasing moves slots, so the keys are copied first.
  std::vector<std::string> addresses;
  scan(cursor, limit, [&](PackedKey key, const std::byte* row) {
    if (goes(key, row)) write_address(addresses.emplace_back(), key.words());
  });
  for (const std::string& bytes : addresses) {
    const Address address = Address::parse(bytes);
    std::array<std::uint64_t, PackedKey::most_words> words{};
    PackedKey::pack({words.data(), key_words_}, address.tag, address.key_group, address.key);
    erase(PackedKey{words.data()});
  }
}

void RowSpace::write_address(std::string& out, const void* key) const {
  Address::write_head(out, table_.id(), name_, key_at(key).tag(), key_at(key).key_group());
  out += key_at(key).bytes();
}

void RowSpace::load(const Address& address, std::string_view value) {
  std::array<std::uint64_t, PackedKey::most_words> words{};
  PackedKey::pack({words.data(), key_words_}, address.tag, address.key_group, address.key);
  if (const PackedKey key{words.data()}; probe(key) == nullptr) add_stored(key, value);
}

void RowSpace::write_slot(void* raw, Changes& changes) {
  auto* const slot = static_cast<std::byte*>(raw);
  write_address(address_.erase(), slot);
  if (is_erased(tag_at(slot))) return changes.add({address_, std::nullopt});
  row_.encode(value_.erase(), slot + row_offset_);
  changes.add({address_, value_});
}

std::size_t RowSpace::slot_heap_bytes(void* slot) const {
  return heap_bytes_of(key_at(slot)) + row_.heap_bytes(static_cast<std::byte*>(slot) + row_offset_);
}

}  // namespace weir::detail
