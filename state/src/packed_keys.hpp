#pragma once

#include <deque>

#include "core/src/column.hpp"
#include "weir/detail/entry_address.hpp"
#include "weir/detail/slot_index.hpp"
#include "weir/detail/text_words.hpp"

namespace weir::detail {

/// A key of SQL values as the first words of its slot hold it, so that comparing two is comparing words:
///
///     tag (4 bytes), key group (2), size (1), the encoded key, zeros
///
/// A key that does not fit has the size `long_key`, and its next two words point to its bytes.
class PackedKey {
public:
  static constexpr std::size_t head_bytes = 7;
  static constexpr std::uint8_t long_key = 255;
  static constexpr std::size_t most_words = 16;

  explicit PackedKey(const std::uint64_t* words) : words_{words} {}

  /// How many words the keys of these types take.
  static std::size_t words_for(std::span<const Field> fields);
  /// Fills zeroed `words`. A long key only refers to `bytes`.
  static void pack(std::span<std::uint64_t> words, Tag tag, std::uint32_t key_group, std::string_view bytes);

  const std::uint64_t* words() const { return words_; }
  Tag tag() const { return static_cast<Tag>(head()) & ~slot_flag::all; }
  std::uint16_t key_group() const { return static_cast<std::uint16_t>(head() >> 32); }
  bool is_long() const { return static_cast<std::uint8_t>(head() >> 48) == long_key; }
  std::string_view bytes() const {
    if (is_long()) return {std::bit_cast<const char*>(words_[1]), words_[2]};
    return {reinterpret_cast<const char*>(words_) + head_bytes, static_cast<std::uint8_t>(head() >> 48)};
  }

  /// Both have so many words, and the same tag.
  [[gnu::always_inline]] bool equals(PackedKey other, std::size_t words) const {
    std::uint64_t difference = (head() ^ other.head()) >> 32;
    if (other.is_long()) [[unlikely]]
      return difference == 0 && bytes() == other.bytes();
    for (std::size_t i = 1; i < words; ++i) difference |= words_[i] ^ other.words_[i];
    return difference == 0;
  }

  /// Appends its values to a column for each.
  void unpack(std::span<Column> columns) const;

private:
  /// A slot's tag is written as 32 bits, so the word is read as bytes.
  std::uint64_t head() const { return word_at<std::uint64_t>(reinterpret_cast<const char*>(words_)); }

  const std::uint64_t* words_;
};

/// The views of the rows [from, to), if each is a text that lies in its view, and none is NULL.
std::optional<std::span<const TextView>> short_texts_in(const Column& column, std::size_t from, std::size_t to);

/// The keys of a run of rows.
class PackedKeys {
public:
  /// The key is some of the fields. Throws UsageError if it holds a map, whose equal values have many encodings.
  PackedKeys(const Schema& schema, std::vector<std::size_t> key);

  /// The fields of the key, in its order.
  std::span<const Field> fields() const { return fields_; }

  /// Replaces the keys with those of the rows [from, to).
  void pack(std::span<const Column> columns, std::size_t from, std::size_t to);
  std::size_t size() const { return hashes_.size(); }
  std::size_t words_per_key() const { return words_per_key_; }
  PackedKey operator[](std::size_t index) const { return PackedKey{words_.data() + index * words_per_key_}; }
  bool same(std::size_t a, std::size_t b) const {
    return (*this)[a].tag() == (*this)[b].tag() && (*this)[a].equals((*this)[b], words_per_key_);
  }

  /// Has each key go where its owner goes on a rescale. The owners are those of `others` from `first` on.
  void take_key_groups(const PackedKeys& others, std::size_t first);

private:
  bool pack_plain(std::span<const Column> columns, std::size_t from);
  bool pack_short_texts(std::span<const Column> columns, std::size_t from);
  bool pack_flat(std::span<const Column> columns, std::size_t row, std::size_t index);
  void pack_any(std::span<const Column> columns, std::size_t from);

  std::vector<std::size_t> key_;
  std::vector<Field> fields_;
  std::size_t words_per_key_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint64_t> words_;
  std::deque<std::string> long_keys_;
};

}  // namespace weir::detail
