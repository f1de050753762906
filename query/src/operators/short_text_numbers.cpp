#include "short_text_numbers.hpp"

namespace weir::detail::query {
namespace {

constexpr ShortTextNumbers::Number free_slot = UINT16_MAX;
/// No text is that long.
constexpr std::array<std::uint64_t, 2> no_key{UINT64_MAX, UINT64_MAX};

}  // namespace

/// In stages without branches, so that the processor waits for many keys' memory at once.
void ShortTextNumbers::number_all(std::span<const TextView> keys, Number* numbers,
                                  FunctionRef<Number(std::size_t)> number_of) {
  for (std::size_t i = 0; i < keys.size(); ++i) numbers[i] = slots_[home_of(std::bit_cast<Words>(keys[i]))];
  std::array<std::uint16_t, PackedKeyNumbers::longest_run> elsewhere;
  std::size_t missed = 0;
  const std::size_t last = keys_.size() - 1;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Words& found = keys_[std::min<std::size_t>(numbers[i], last)];
    const auto wanted = std::bit_cast<Words>(keys[i]);
    elsewhere[missed] = static_cast<std::uint16_t>(i);
    missed += ((found[0] ^ wanted[0]) | (found[1] ^ wanted[1])) != 0 ? 1 : 0;
  }
  for (const std::size_t i : std::span{elsewhere}.first(missed)) {
    const auto key = std::bit_cast<Words>(keys[i]);
    numbers[i] = slot_for(key);
    if (numbers[i] == free_slot) remember(key, numbers[i] = number_of(i));
  }
}

ShortTextNumbers::Number& ShortTextNumbers::slot_for(Words key) {
  std::size_t index = home_of(key);
  while (slots_[index] != free_slot && keys_[slots_[index]] != key) index = (index + 1) & (slots_.size() - 1);
  return slots_[index];
}

void ShortTextNumbers::remember(Words key, Number number) {
  keys_.resize(std::max<std::size_t>(keys_.size(), number + 2), no_key);
  keys_[number] = key;
  // So sparse that the first slot is nearly always the right one.
  if (8 * keys_.size() < slots_.size()) return void(slot_for(key) = number);
  slots_.assign(std::bit_ceil(8 * keys_.size() + 1), free_slot);
  shift_ = 64 - static_cast<unsigned>(std::countr_zero(slots_.size()));
  for (std::size_t each = 0; each < keys_.size(); ++each) {
    if (keys_[each] != no_key) slot_for(keys_[each]) = static_cast<Number>(each);
  }
}

void ShortTextNumbers::clear() {
  keys_.assign(1, no_key);
  slots_.assign(2, free_slot);
  shift_ = 63;
}

}  // namespace weir::detail::query
