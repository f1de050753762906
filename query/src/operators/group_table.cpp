#include "group_table.hpp"

namespace weir::detail::query {

std::byte*& GroupTable::slot_for(PackedKey key) {
  std::size_t index = key.tag() >> shift_;
  while (slots_[index] != nullptr && !holds(slots_[index], key, form_.key_words))
    index = (index + 1) & (slots_.size() - 1);
  return slots_[index];
}

std::byte* GroupTable::find_or_add(PackedKey key) {
  if (sparseness * size() >= slots_.size()) resize(2 * slots_.size());
  std::byte*& entry = slot_for(key);
  if (entry != nullptr) return entry + form_.state_offset;
  const std::size_t alignment = form_.entry_size % alignof(Int128) == 0 ? alignof(Int128) : alignof(std::uint64_t);
  entry = entries_.emplace_back(static_cast<std::byte*>(memory_.allocate(form_.entry_size, alignment)));
  std::memset(entry, 0, form_.entry_size);
  std::memcpy(entry, key.words(), form_.key_words * sizeof(std::uint64_t));
  if (key.is_long()) {
    char* const own = static_cast<char*>(memory_.allocate(key.bytes().size(), 1));
    long_key_bytes_ += key.bytes().copy(own, key.bytes().size());
    PackedKey::pack({reinterpret_cast<std::uint64_t*>(entry), form_.key_words}, key.tag(), key.key_group(),
                    {own, key.bytes().size()});
  }
  return entry + form_.state_offset;
}

void GroupTable::resize(std::size_t slots) {
  slots_.assign(slots, nullptr);
  shift_ = 32 - static_cast<unsigned>(std::countr_zero(slots));
  for (std::byte* const entry : entries_) slot_for(key_of(entry)) = entry;
}

}  // namespace weir::detail::query
