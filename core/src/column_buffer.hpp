#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

namespace weir::detail {

/// Keeps some memory alive: Weir's own, an input's text, or another library's array.
using MemoryOwner = std::shared_ptr<const void>;

/// Bytes that grow at the end, and can be shared without a copy.
///
/// Shared and borrowed bytes are never written again, so other threads may read them with no lock. The next write
/// goes to a copy.
class ColumnBuffer {
public:
  ColumnBuffer() = default;
  ColumnBuffer(ColumnBuffer&& other) noexcept { swap(other); }
  ColumnBuffer& operator=(ColumnBuffer&& other) noexcept {
    swap(other);
    return *this;
  }

  static ColumnBuffer borrow(MemoryOwner owner, const void* data, std::size_t size);
  ColumnBuffer share();

  const char* data() const { return data_; }
  std::size_t size() const { return size_; }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data_), size_ / sizeof(T)};
  }

  void reserve(std::size_t bytes) {
    if (bytes > capacity_) [[unlikely]] {
      grow(bytes);
    }
  }

  /// Adds `count` values, for the caller to set. Its own memory is aligned for any of a column's types.
  template <class T = char>
  T* extend(std::size_t count) {
    const std::size_t start = size_;
    reserve(start + count * sizeof(T));
    size_ = start + count * sizeof(T);
    return reinterpret_cast<T*>(data_ + start);
  }

  void append(const void* bytes, std::size_t count) {
    if (count > 0) std::memcpy(extend(count), bytes, count);
  }

  char* writable_data() {
    reserve(size_);
    return data_;
  }

  void truncate(std::size_t size);

private:
  void grow(std::size_t bytes);
  void swap(ColumnBuffer& other) noexcept;

  MemoryOwner owner_;
  char* data_ = nullptr;
  std::size_t size_ = 0;
  /// Zero while the bytes are shared or borrowed.
  std::size_t capacity_ = 0;
};

/// Bits in Arrow's order, the lowest of each byte first. Those past the end of the last byte mean nothing.
class Bitmap {
public:
  Bitmap() = default;
  Bitmap(ColumnBuffer bytes, std::size_t size) : bytes_{std::move(bytes)}, size_{size} {}

  static constexpr std::size_t bytes_for(std::size_t bits) { return (bits + 7) / 8; }
  static bool bit_at(const char* bytes, std::size_t index) { return (bytes[index / 8] >> (index % 8) & 1) != 0; }

  Bitmap share() { return {bytes_.share(), size_}; }

  const char* data() const { return bytes_.data(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool operator[](std::size_t index) const { return bit_at(data(), index); }
  std::size_t count_zeros() const;

  void push(bool bit) {
    if (size_ % 8 == 0) *bytes_.extend(1) = 0;
    char& byte = bytes_.writable_data()[size_ / 8];
    const unsigned place = size_ % 8;
    byte = static_cast<char>((byte & ~(1 << place)) | (bit ? 1 : 0) << place);
    ++size_;
  }

  /// Appends `bit(0)` to `bit(count - 1)`.
  template <class Bit>
  [[gnu::always_inline]] void push_each(std::size_t count, Bit bit) {
    std::size_t done = 0;
    for (; done < count && size_ % 8 != 0; ++done) push(bit(done));
    const std::size_t whole_bytes = (count - done) / 8;
    char* const bytes = bytes_.extend(whole_bytes);
    size_ += 8 * whole_bytes;
    for (std::size_t i = 0; i < whole_bytes; ++i) {
      unsigned byte = 0;
      for (unsigned place = 0; place < 8; ++place) byte = byte >> 1 | static_cast<unsigned>(bit(done++)) << 7;
      bytes[i] = static_cast<char>(byte);
    }
    for (; done < count; ++done) push(bit(done));
  }

  char* writable_data() { return bytes_.writable_data(); }
  static void set_bit(char* bytes, std::size_t index) {
    bytes[index / 8] = static_cast<char>(bytes[index / 8] | 1 << index % 8);
  }

  void append_ones(std::size_t count) { append_copies(true, count); }
  void append_zeros(std::size_t count) { append_copies(false, count); }
  /// Appends the bits [from, to) of `bytes`.
  void append(const char* bytes, std::size_t from, std::size_t to);
  void truncate(std::size_t size);

private:
  void append_copies(bool bit, std::size_t count);

  ColumnBuffer bytes_;
  std::size_t size_ = 0;
};

}  // namespace weir::detail
