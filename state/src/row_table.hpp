#pragma once

#include "core/src/cell_codec.hpp"
#include "packed_keys.hpp"
#include "row_layout.hpp"
#include "weir/detail/instance_state.hpp"

// Table and Space (weir/detail/table.hpp) for keys and values whose types are known only at run time. A slot is a
// PackedKey and then a row.
namespace weir::detail {

class RowTable;

/// A row's address is valid until the next call on this space.
class RowSpace final : public SpaceBase {
public:
  RowSpace(RowTable& table, std::int64_t name);

  /// Null if the key has no row.
  const std::byte* find(PackedKey key);
  /// The key's row, for changing; it is a new one at first.
  std::byte* operator[](PackedKey key);
  void erase(PackedKey key);

  /// The same for as many keys from `from` on as `rows` has room for. Their slots are asked for ahead, in the cache and
  /// in the store.
  void edit_all(const PackedKeys& keys, std::size_t from, std::span<std::byte*> rows);

  /// Calls `change(from, rows)` for the keys in turn, so few at a time that their rows stay in the cache.
  template <class Change>
  void update(const PackedKeys& keys, Change change) {
    std::array<std::byte*, 256> room;
    for (std::size_t from = 0; from < keys.size(); from += room.size()) {
      const std::span rows{room.data(), std::min(room.size(), keys.size() - from)};
      edit_all(keys, from, rows);
      change(from, std::span<std::byte* const>{rows});
    }
  }

  /// As Space::scan.
  std::size_t scan(ScanCursor& cursor, std::size_t limit, FunctionRef<void(PackedKey, const std::byte* row)> visit);
  /// A scan that erases the entries for which `goes` is true.
  void erase_if(ScanCursor& cursor, std::size_t limit, FunctionRef<bool(PackedKey, const std::byte* row)> goes);

private:
  static Tag& tag_at(std::byte* slot) { return *reinterpret_cast<Tag*>(slot); }
  static PackedKey key_at(const void* slot) { return PackedKey{static_cast<const std::uint64_t*>(slot)}; }

  /// Finds an erased slot too.
  std::byte* probe(PackedKey key) const;
  template <std::size_t KeyWords>
  void edit_all_with(const PackedKeys& keys, std::size_t from, std::span<std::byte*> rows, std::size_t& missed);
  std::byte* locate(PackedKey key);
  std::byte* add_or_fetch(PackedKey key, std::byte* erased);
  std::byte* add(PackedKey key, Tag flags);
  std::byte* add_stored(PackedKey key, std::string_view bytes);

  void write_address(std::string& out, const void* key) const override;
  bool in_memory(const void* key, Tag) const override { return probe(key_at(key)) != nullptr; }
  void load(const Address& address, std::string_view value) override;
  void write_slot(void* slot, Changes& changes) override;
  std::size_t slot_heap_bytes(void* slot) const override;

  const RowLayout& row_;
  std::size_t key_words_;
  std::size_t row_offset_;
  std::size_t slot_size_;
  bool has_strings_;
  std::string address_;
  std::string value_;
};

class RowTable final : public TableBase {
public:
  /// Declares a table with the key that `keys` packs.
  static RowTable& declare(InstanceState& state, const std::string& name, const PackedKeys& keys,
                           std::span<const Field> values);

  RowSpace& space(std::int64_t name = 0) { return static_cast<RowSpace&>(open(name)); }
  const RowLayout& row() const { return form_->row; }

  ~RowTable() override { destroy_spaces(); }

private:
  friend RowSpace;

  struct Form {
    Form(std::span<const Field> key, std::span<const Field> values);
    SlotLayout slot_layout() const;

    RowTypeInfo key_type;
    RowTypeInfo value_type;
    RowLayout row;
    std::size_t key_words;
    std::size_t row_offset;
    std::size_t slot_size;
    bool keys_may_be_long;
  };

  RowTable(PartContext context, std::shared_ptr<const Form> form)
      : TableBase{context, form->slot_layout(), this}, form_{std::move(form)} {}
  std::unique_ptr<SpaceBase> make_space(std::int64_t name) override { return std::make_unique<RowSpace>(*this, name); }

  std::shared_ptr<const Form> form_;
};

}  // namespace weir::detail
