#pragma once

#include "packed_key_numbers.hpp"

namespace weir::detail::query {

/// Remembers what PackedKeyNumbers gave for keys that are one short text, as most names and ids are. Such a key is its
/// view, so it is found with no packing and with a far cheaper hash.
class ShortTextNumbers {
public:
  using Number = PackedKeyNumbers::Number;

  ShortTextNumbers() { clear(); }

  /// Sets the number of each key of a run. `number_of` is asked, by their indices, for those that are not remembered.
  void number_all(std::span<const TextView> keys, Number* numbers, FunctionRef<Number(std::size_t)> number_of);
  void clear();

private:
  using Words = std::array<std::uint64_t, 2>;

  std::size_t home_of(Words key) const { return (key[0] * 0x9E3779B97F4A7C15 + key[1]) * 0xD6E8FEB86659FD93 >> shift_; }
  Number& slot_for(Words key);
  void remember(Words key, Number number);

  /// By their numbers, with `no_key` in the gaps and at the end.
  std::vector<Words> keys_;
  std::vector<Number> slots_;
  unsigned shift_ = 0;
};

}  // namespace weir::detail::query
