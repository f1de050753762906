#include "packed_key_numbers.hpp"

namespace weir::detail::query {

/// In stages without branches, so that the processor waits for many keys' memory at once.
template <std::size_t KeyWords>
void PackedKeyNumbers::number_all_with(const PackedKeys& keys, Number* numbers) {
  const std::size_t words = KeyWords > 0 ? KeyWords : key_words_;
  const std::size_t count = keys.size();
  const std::uint64_t* const wanted = keys[0].words();
  for (std::size_t i = 0; i < count; ++i) numbers[i] = slots_[PackedKey{wanted + i * words}.tag() >> shift_];

  std::array<std::uint16_t, longest_run> elsewhere;
  std::size_t missed = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t* const found = words_.data() + std::min<std::size_t>(numbers[i], size_) * words;
    // A long key points at other bytes than its copy does, and so is missed here.
    std::uint64_t difference = 0;
    for (std::size_t word = 0; word < words; ++word) difference |= found[word] ^ wanted[i * words + word];
    elsewhere[missed] = static_cast<std::uint16_t>(i);
    missed += difference != 0 ? 1 : 0;
  }
  for (const std::size_t i : std::span{elsewhere}.first(missed)) numbers[i] = find_or_add(keys[i]);
}

void PackedKeyNumbers::number_all(const PackedKeys& keys, Number* numbers) {
  switch (key_words_) {
    case 2: return number_all_with<2>(keys, numbers);
    case 3: return number_all_with<3>(keys, numbers);
    case 4: return number_all_with<4>(keys, numbers);
    default: return number_all_with<0>(keys, numbers);
  }
}

PackedKeyNumbers::Number& PackedKeyNumbers::slot_for(PackedKey key) {
  const auto is_key = [&](PackedKey known) { return known.tag() == key.tag() && known.equals(key, key_words_); };
  std::size_t index = key.tag() >> shift_;
  while (slots_[index] != empty && !is_key((*this)[slots_[index]])) index = (index + 1) & (slots_.size() - 1);
  return slots_[index];
}

PackedKeyNumbers::Number PackedKeyNumbers::find_or_add(PackedKey key) {
  // So sparse that the first slot is nearly always the right one.
  if (8 * size_ >= slots_.size()) resize(2 * slots_.size());
  Number& slot = slot_for(key);
  if (slot != empty) return slot;
  const std::string_view bytes = key.is_long() ? long_keys_.emplace_back(key.bytes()) : key.bytes();
  long_key_bytes_ += key.is_long() ? bytes.size() : 0;
  PackedKey::pack(std::span{words_}.last(key_words_), key.tag(), key.key_group(), bytes);
  words_.resize(words_.size() + key_words_);
  return slot = static_cast<Number>(size_++);
}

void PackedKeyNumbers::resize(std::size_t slots) {
  slots_.assign(slots, empty);
  shift_ = 32 - static_cast<unsigned>(std::countr_zero(slots));
  for (std::size_t number = 0; number < size_; ++number) slot_for((*this)[number]) = static_cast<Number>(number);
}

void PackedKeyNumbers::clear() {
  size_ = 0;
  words_.assign(key_words_, 0);
  long_keys_.clear();
  long_key_bytes_ = 0;
  resize(16);
}

}  // namespace weir::detail::query
