#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "weir/record.hpp"

// The binary form of records in state, in checkpoints and between nodes (docs/checkpoint-format.md).
namespace weir::detail {

static_assert(std::endian::native == std::endian::little, "Weir's formats are written for little-endian machines");

[[noreturn]] void throw_damaged_bytes();

inline void put_length(std::string& out, std::uint64_t length) {
  for (; length >= 0x80; length >>= 7) out.push_back(static_cast<char>(length | 0x80));
  out.push_back(static_cast<char>(length));
}

[[gnu::always_inline]] inline std::string_view take_bytes(std::string_view& in, std::size_t count) {
  if (count > in.size()) throw_damaged_bytes();
  const auto bytes = in.substr(0, count);
  in.remove_prefix(count);
  return bytes;
}

inline std::uint64_t take_length(std::string_view& in) {
  std::uint64_t length = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take_bytes(in, 1)[0]);
    length |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return length;
  }
  throw_damaged_bytes();
}

void put_string(std::string& out, std::string_view text);
void take_string(std::string_view& in, std::string& text);

/// A count of items that follow. Each takes a byte at least, so damage cannot ask for unbounded memory.
inline std::size_t take_count(std::string_view& in) {
  const std::uint64_t count = take_length(in);
  if (count > in.size()) throw_damaged_bytes();
  return count;
}

/// Whether a type is made of scalars alone. It is then encoded in one piece, which is at most as large as it is.
template <class T>
struct IsFlat {
  static constexpr bool value = [] {
    if constexpr (Composite<T>) return !std::is_empty_v<T> && sizeof(T) <= 256 && all_fields<T, IsFlat>();
    else return Scalar<T>;
  }();
};

template <class T>
[[gnu::always_inline]] inline void encode_flat(char*& out, const T& value) {
  if constexpr (Scalar<T>) {
    std::memcpy(out, &value, sizeof value);
    out += sizeof value;
  } else {
    const char* const before = out;
    for_each_field(value, [&](const char*, const auto& field) { encode_flat(out, field); });
    if (out == before) *out++ = 0;
  }
}

template <class T>
void encode(std::string& out, const T& value) {
  if constexpr (IsFlat<T>::value) {
    char bytes[sizeof value];
    char* end = bytes;
    encode_flat(end, value);
    out.append(bytes, static_cast<std::size_t>(end - bytes));
  } else if constexpr (Text<T>) {
    put_string(out, value);
  } else if constexpr (Optional<T>) {
    put_length(out, value.has_value());
    if (value) encode(out, *value);
  } else if constexpr (Container<T>) {
    put_length(out, value.size());
    for (const typename T::value_type& element : value) encode(out, element);
  } else {
    const std::size_t before = out.size();
    for_each_field(value, [&](const char*, const auto& field) { encode(out, field); });
    if (out.size() == before) out.push_back(0);
  }
}

template <class T>
void decode(std::string_view& in, T& value) {
  if constexpr (std::same_as<T, bool>) {
    value = take_bytes(in, 1)[0] != 0;
  } else if constexpr (Scalar<T>) {
    std::memcpy(static_cast<void*>(&value), take_bytes(in, sizeof value).data(), sizeof value);
  } else if constexpr (Text<T>) {
    take_string(in, value);
  } else if constexpr (Optional<T>) {
    value.reset();
    if (take_length(in) != 0) {
      value = Element<T>{};
      decode(in, *value);
    }
  } else if constexpr (Container<T>) {
    value.clear();
    for (std::size_t left = take_count(in); left > 0; --left) {
      Element<T> element{};
      decode(in, element);
      value.insert(value.end(), std::move(element));
    }
  } else {
    const std::size_t before = in.size();
    for_each_field(value, [&](const char*, auto& field) { decode(in, field); });
    if (in.size() == before) take_bytes(in, 1);
  }
}

template <class T>
std::string to_bytes(const T& value) {
  std::string bytes;
  encode(bytes, value);
  return bytes;
}

template <class T>
T from_bytes(std::string_view bytes) {
  T value{};
  decode(bytes, value);
  if (!bytes.empty()) throw_damaged_bytes();
  return value;
}

/// About how much heap memory `value` owns.
template <class T>
std::size_t heap_bytes(const T& value) {
  constexpr std::size_t allocation_overhead = 16;
  std::size_t bytes = 0;
  if constexpr (std::is_trivially_destructible_v<T>) {
    return 0;
  } else if constexpr (Text<T>) {
    if (value.capacity() >= sizeof(T) / 2) bytes = value.capacity() + allocation_overhead;
  } else if constexpr (Optional<T>) {
    if (value) bytes = heap_bytes(*value);
  } else if constexpr (Container<T>) {
    if constexpr (requires { value.capacity(); }) {
      const std::size_t room = value.capacity() * sizeof(Element<T>);
      if (room > sizeof(T)) bytes = room + allocation_overhead;
    } else {
      bytes = value.size() * (sizeof(Element<T>) + 3 * allocation_overhead);
    }
    if constexpr (!std::is_trivially_destructible_v<Element<T>>) {
      for (const auto& element : value) bytes += heap_bytes(element);
    }
  } else {
    for_each_field(value, [&](const char*, const auto& field) { bytes += heap_bytes(field); });
  }
  return bytes;
}

}  // namespace weir::detail
