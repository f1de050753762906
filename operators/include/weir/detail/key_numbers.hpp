#pragma once

#include <bit>
#include <limits>
#include <span>
#include <vector>

#include "weir/detail/codec.hpp"
#include "weir/detail/same_key.hpp"
#include "weir/detail/slot_index.hpp"

namespace weir::detail {

/// Numbers keys from 0 in the order in which they turn up, so that what is kept for each can lie in dense arrays.
template <class K, class Number = std::uint16_t>
class KeyNumbers {
public:
  /// The caller must start afresh once there are so many.
  static constexpr std::size_t most_keys = std::numeric_limits<Number>::max();

  KeyNumbers() { resize(16); }

  [[gnu::always_inline]] std::uint32_t number_of(const K& key) {
    const Number slot = slots_[home(key)];
    if (slot != empty && same_key<K>(keys_[slot], key)) [[likely]]
      return slot;
    return probe(key);
  }

  static constexpr std::size_t longest_run = 64;

  /// Sets `numbers[i]` to that of `key_at(i)`, or to `most_keys` for a new key. It goes in stages without branches, so
  /// that the processor waits for many keys' memory at once.
  template <class KeyAt>
  [[gnu::always_inline]] void find_all(std::span<Number> numbers, KeyAt key_at) {
    if (keys_.empty()) {
      std::ranges::fill(numbers, empty);
      return;
    }
    const K* const keys = keys_.data();
    const std::size_t last = keys_.size() - 1;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = slots_[home(key_at(i))];
      if constexpr (!std::integral<K>) prefetch_line(keys + std::min<std::size_t>(numbers[i], last));
    }
    std::uint64_t displaced = 0;
    for (std::size_t i = numbers.size(); i-- > 0;)
      displaced = 2 * displaced + (same_key<K>(keys[std::min<std::size_t>(numbers[i], last)], key_at(i)) ? 0 : 1);
    for (; displaced != 0; displaced &= displaced - 1) {
      const auto i = static_cast<std::size_t>(std::countr_zero(displaced));
      numbers[i] = slot_for(key_at(i));
    }
  }

  const std::vector<K>& keys() const { return keys_; }
  std::size_t bytes() const { return keys_.size() * sizeof(K) + heap_bytes_ + slots_.size() * sizeof(Number); }

  /// Keeps its room, for about as many keys again.
  void clear() {
    const std::size_t capacity = std::bit_ceil(std::max<std::size_t>(keys_.size() * 5, 16));
    keys_.clear();
    heap_bytes_ = 0;
    resize(capacity);
  }

private:
  static constexpr Number empty = most_keys;

  [[gnu::always_inline]] std::size_t home(const K& key) const {
    // Fibonacci hashing gives numbers that lie close together a slot each.
    if constexpr (std::integral<K>) return static_cast<std::uint64_t>(key) * 0x9E3779B97F4A7C15 >> shift_;
    if constexpr (Text<K>) {
      if (is_short(key)) [[likely]] {
        const auto [head, tail] = ends_of(key);
        return mix(head ^ mix(tail)) >> shift_;
      }
    }
    return hash_key(key) >> shift_;
  }

  Number& slot_for(const K& key) {
    std::size_t index = home(key);
    while (slots_[index] != empty && !same_key<K>(keys_[slots_[index]], key)) index = (index + 1) & (slots_.size() - 1);
    return slots_[index];
  }

  [[gnu::noinline]] std::uint32_t probe(const K& key) {
    // So sparse that the first slot is nearly always the right one.
    if (keys_.size() * 4 >= slots_.size()) resize(slots_.size() * 2);
    Number& slot = slot_for(key);
    if (slot == empty) {
      keys_.push_back(key);
      heap_bytes_ += heap_bytes(key);
      slot = static_cast<Number>(keys_.size() - 1);
    }
    return slot;
  }

  void resize(std::size_t capacity) {
    slots_.assign(capacity, empty);
    shift_ = static_cast<std::uint8_t>(64 - std::countr_zero(capacity));
    for (std::size_t i = 0; i < keys_.size(); ++i) slot_for(keys_[i]) = static_cast<Number>(i);
  }

  std::vector<Number> slots_;
  std::vector<K> keys_;
  std::size_t heap_bytes_ = 0;
  std::uint16_t shift_ = 0;
};

}  // namespace weir::detail
