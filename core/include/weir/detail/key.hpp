#pragma once

#include <cstdint>
#include <string_view>

#include "weir/record.hpp"

// Checkpoints depend on every function here: a key must hash the same in every build, on every machine.
namespace weir::detail {

inline constexpr int key_group_bits = 10;
inline constexpr std::uint32_t key_groups = 1 << key_group_bits;

template <class T>
struct IsHashable {
  static constexpr bool value = [] {
    if constexpr (Scalar<T> || Text<T>) return !std::is_floating_point_v<T>;
    else if constexpr (Optional<T>) return IsHashable<Element<T>>::value;
    else if constexpr (Composite<T>) return all_fields<T, IsHashable>();
    else return false;
  }();
};

template <class T>
concept Key = IsHashable<T>::value && std::equality_comparable<T>;

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0);

constexpr std::uint64_t mix(std::uint64_t bits) {
  bits *= 0x9E3779B97F4A7C15;
  bits ^= bits >> 32;
  return bits * 0xD6E8FEB86659FD93;
}

template <class K>
std::uint64_t hash_key(const K& key) {
  if constexpr (Text<K>) return hash_bytes(key);
  else if constexpr (std::same_as<K, Timestamp>) return hash_key(millis(key));
  else if constexpr (std::same_as<K, Duration>) return hash_key(key.count());
  else if constexpr (std::same_as<K, char>) return mix(static_cast<unsigned char>(key));
  else if constexpr (std::same_as<K, Decimal>) return hash_bytes({reinterpret_cast<const char*>(&key), sizeof key});
  else if constexpr (Scalar<K>) return mix(static_cast<std::uint64_t>(key));
  else if constexpr (Optional<K>) return key ? mix(hash_key(*key) + 1) : 0;
  else {
    std::uint64_t hash = 0;
    for_each_field(key, [&](const char*, const auto& field) { hash = mix(hash + 1) ^ hash_key(field); });
    return hash;
  }
}

void append_key_order(std::string& out, std::uint64_t number);
void append_key_order(std::string& out, std::string_view text);

/// Appends bytes that compare as the keys do, and of which none starts with another key's.
template <class K>
void append_key_order(std::string& out, const K& key) {
  if constexpr (Text<K>) append_key_order(out, std::string_view{key});
  else if constexpr (std::same_as<K, Timestamp>) append_key_order(out, millis(key));
  else if constexpr (std::same_as<K, Duration>) append_key_order(out, key.count());
  else if constexpr (std::same_as<K, char>) out += key;
  else if constexpr (std::same_as<K, Decimal>) out.append(reinterpret_cast<const char*>(&key), sizeof key);
  else if constexpr (Scalar<K>) {
    constexpr std::uint64_t sign_bit = std::is_signed_v<K> ? std::uint64_t{1} << 63 : 0;
    append_key_order(out, static_cast<std::uint64_t>(key) ^ sign_bit);
  } else if constexpr (Optional<K>) {
    out += key ? '1' : '0';
    if (key) append_key_order(out, *key);
  } else {
    for_each_field(key, [&](const char*, const auto& field) { append_key_order(out, field); });
  }
}

constexpr std::uint32_t key_group_of(std::uint64_t hash) {
  return static_cast<std::uint32_t>(hash >> (64 - key_group_bits));
}

/// The 28 bits of a hash that tables use, in the top of 32. They travel with a record, so that a key is hashed once.
using Tag = std::uint32_t;
constexpr Tag tag_of(std::uint64_t hash) { return static_cast<Tag>(hash >> 22) & ~Tag{15}; }

constexpr std::uint32_t instance_of(std::uint32_t key_group, std::uint32_t parallelism) {
  return key_group * parallelism / key_groups;
}

/// The key groups [begin, end) of one instance.
struct KeyRange {
  std::uint32_t begin = 0;
  std::uint32_t end = key_groups;

  static constexpr KeyRange of(std::uint32_t instance, std::uint32_t parallelism) {
    return {(instance * key_groups + parallelism - 1) / parallelism,
            ((instance + 1) * key_groups + parallelism - 1) / parallelism};
  }
  constexpr bool contains(std::uint32_t key_group) const { return begin <= key_group && key_group < end; }
  constexpr bool overlaps(KeyRange other) const { return begin < other.end && other.begin < end; }
  friend bool operator==(KeyRange, KeyRange) = default;
};
WEIR_RECORD(KeyRange, begin, end);

template <class K>
struct KeyRef {
  const K& key;
  Tag tag;
};

}  // namespace weir::detail
