#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

// Looking at text eight bytes at a time, on any little-endian processor.
namespace weir::detail {

constexpr std::uint64_t in_each_byte(char byte) { return 0x0101010101010101U * static_cast<unsigned char>(byte); }

inline constexpr std::uint64_t top_bits = in_each_byte('\x80');

template <class Word = std::uint64_t>
std::uint64_t word_at(const char* text) {
  Word word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// Sets the top bit of the first byte below `limit`, and perhaps of later ones.
constexpr std::uint64_t first_below(std::uint64_t word, char limit) {
  return (word - in_each_byte(limit)) & ~word & top_bits;
}

/// Sets the top bit of each byte that is `byte`, and of no other.
constexpr std::uint64_t each_equal(std::uint64_t word, char byte) {
  word ^= in_each_byte(byte);
  return ~(((word & ~top_bits) + ~top_bits) | word) & top_bits;
}

/// Sets the top bit of the first byte that is no digit, and perhaps of later ones.
constexpr std::uint64_t first_non_digit(std::uint64_t word) {
  word ^= in_each_byte('0');
  return ((word + in_each_byte(0x80 - 10)) | word) & top_bits;
}

/// The number that the word's first 1 to 8 bytes spell, all digits.
constexpr std::uint64_t value_of_digits(std::uint64_t word, std::size_t count) {
  word = (word << (64 - 8 * count)) & in_each_byte(15);
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  return (word * 10'000 + (word >> 32)) & 0xFFFFFFFF;
}

/// A text of 1 to 8 bytes, with zeroes after it. It reads nothing beyond the text.
inline std::uint64_t word_of(std::string_view text) {
  const char* const at = text.data();
  const std::size_t size = text.size();
  if (size >= 4) return word_at<std::uint32_t>(at) | word_at<std::uint32_t>(at + size - 4) << 8 * (size - 4);
  const auto placed = [at](std::size_t index) { return word_at<std::uint8_t>(at + index) << 8 * index; };
  return placed(0) | placed(size / 2) | placed(size - 1);
}

/// The number, if the text is 1 to 16 digits and nothing else.
[[gnu::always_inline]] inline std::optional<std::int64_t> only_digits(std::string_view text) {
  if (text.empty() || text.size() > 16) return std::nullopt;
  const std::size_t count = (text.size() - 1) % 8 + 1;
  const std::uint64_t head = text.size() >= 8 ? word_at(text.data()) : word_of(text);
  if (first_non_digit(head) << (64 - 8 * count) != 0) return std::nullopt;
  if (text.size() == count) return value_of_digits(head, count);
  const std::uint64_t tail = word_at(text.data() + count);
  if (first_non_digit(tail) != 0) return std::nullopt;
  return value_of_digits(head, count) * 100'000'000 + value_of_digits(tail, 8);
}

}  // namespace weir::detail
