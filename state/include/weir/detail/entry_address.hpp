#pragma once

#include <string>
#include <string_view>

#include "weir/detail/codec.hpp"
#include "weir/detail/key.hpp"

// An entry's key in a store and in checkpoints: table, namespace, tag, key group, then the encoded key.
// The numbers are big-endian, so that byte order is their order.
namespace weir::detail {

template <std::unsigned_integral T>
void put_big_endian(std::string& out, T value) {
  char bytes[sizeof(T)];
  for (std::size_t i = 0; i < sizeof(T); ++i) bytes[i] = static_cast<char>(value >> (8 * (sizeof(T) - 1 - i)));
  out.append(bytes, sizeof(T));
}

template <std::unsigned_integral T>
T take_big_endian(std::string_view& in) {
  T value = 0;
  for (const char byte : take_bytes(in, sizeof(T)))
    value = static_cast<T>(value << 8 | static_cast<unsigned char>(byte));
  return value;
}

struct Address {
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

  std::uint32_t table = 0;
  std::int64_t space = 0;
  Tag tag = 0;
  std::uint16_t key_group = 0;
  std::string_view key;

  static Address parse(std::string_view bytes) {
    return {take_big_endian<std::uint32_t>(bytes),
            static_cast<std::int64_t>(take_big_endian<std::uint64_t>(bytes) ^ sign_bit), take_big_endian<Tag>(bytes),
            take_big_endian<std::uint16_t>(bytes), bytes};
  }

  /// A bound below every entry of `space` with this tag or a higher one.
  static std::string bound(std::uint32_t table, std::int64_t space, Tag tag = 0);

  /// A bound above every entry of `space`: tags are multiples of 16.
  static std::string end_of(std::uint32_t table, std::int64_t space) { return bound(table, space, ~Tag{0}); }
  static std::string end_of(std::uint32_t table) { return end_of(table, max_time); }

  template <class K>
  static void write(std::string& out, std::uint32_t table, std::int64_t space, const K& key) {
    const std::uint64_t hash = hash_key(key);
    write_head(out, table, space, tag_of(hash), key_group_of(hash));
    encode(out, key);
  }

  /// All that comes before the encoded key.
  static void write_head(std::string& out, std::uint32_t table, std::int64_t space, Tag tag, std::uint32_t key_group);
};

}  // namespace weir::detail
