#pragma once

#include <memory_resource>

#include "state/src/packed_keys.hpp"

namespace weir::detail::query {

/// Some zeroed bytes for each key, which never move. It is in memory only, and no part of a checkpoint.
class GroupTable {
public:
  /// `state_offset` is the key's size, or more for the state's alignment.
  struct Form {
    std::size_t key_words;
    std::size_t state_offset;
    std::size_t entry_size;
  };

  GroupTable(Form form, std::size_t expected_keys) : form_{form} {
    resize(std::bit_ceil(std::max<std::size_t>(sparseness * expected_keys, 16)));
  }

  /// `KeyWords` is the form's, or zero for any.
  template <std::size_t KeyWords>
  [[gnu::always_inline]] std::byte* state_of(PackedKey key) {
    std::byte* const entry = slots_[key.tag() >> shift_];
    if (entry != nullptr && holds(entry, key, KeyWords > 0 ? KeyWords : form_.key_words)) [[likely]]
      return entry + form_.state_offset;
    return find_or_add(key);
  }

  std::size_t size() const { return entries_.size(); }
  std::size_t bytes() const { return size() * form_.entry_size + long_key_bytes_ + slots_.size() * sizeof(std::byte*); }

  /// In the order in which the keys came.
  PackedKey key_at(std::size_t index) const { return key_of(entries_[index]); }
  const std::byte* state_at(std::size_t index) const { return entries_[index] + form_.state_offset; }

private:
  /// So that the first slot is nearly always the right one.
  static constexpr std::size_t sparseness = 4;

  static PackedKey key_of(const std::byte* entry) { return PackedKey{reinterpret_cast<const std::uint64_t*>(entry)}; }
  [[gnu::always_inline]] static bool holds(const std::byte* entry, PackedKey key, std::size_t words) {
    return key_of(entry).tag() == key.tag() && key_of(entry).equals(key, words);
  }
  std::byte*& slot_for(PackedKey key);
  std::byte* find_or_add(PackedKey key);
  void resize(std::size_t slots);

  Form form_;
  std::vector<std::byte*> slots_;
  unsigned shift_ = 0;
  std::vector<std::byte*> entries_;
  std::size_t long_key_bytes_ = 0;
  std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace weir::detail::query
