#pragma once

#include "state/src/packed_keys.hpp"

namespace weir::detail::query {

/// KeyNumbers (weir/detail/key_numbers.hpp) for keys of SQL values.
class PackedKeyNumbers {
public:
  using Number = std::uint16_t;
  static constexpr std::size_t longest_run = 512;

  explicit PackedKeyNumbers(std::size_t key_words) : key_words_{key_words} { clear(); }

  /// Sets the number of each key of a run, and numbers those that are new.
  void number_all(const PackedKeys& keys, Number* numbers);
  /// There is no room for another run.
  bool full() const { return size_ + longest_run >= empty; }
  void clear();

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return words_.size() * 8 + long_key_bytes_ + slots_.size() * sizeof(Number); }
  PackedKey operator[](std::size_t number) const { return PackedKey{words_.data() + number * key_words_}; }

private:
  static constexpr Number empty = UINT16_MAX;

  /// `KeyWords` is `key_words_`, or zero for any.
  template <std::size_t KeyWords>
  void number_all_with(const PackedKeys& keys, Number* numbers);
  Number& slot_for(PackedKey key);
  Number find_or_add(PackedKey key);
  void resize(std::size_t slots);

  std::size_t key_words_;
  std::size_t size_ = 0;
  /// The keys, and then room for one more, all zeros.
  std::vector<std::uint64_t> words_;
  std::deque<std::string> long_keys_;
  std::size_t long_key_bytes_ = 0;
  std::vector<Number> slots_;
  unsigned shift_ = 0;
};

}  // namespace weir::detail::query
