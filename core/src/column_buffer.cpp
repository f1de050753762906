#include "column_buffer.hpp"

#include <algorithm>
#include <bit>

#include "weir/detail/text_words.hpp"

namespace weir::detail {

static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= 16, "a DECIMAL's 128 bits must be aligned");

ColumnBuffer ColumnBuffer::borrow(MemoryOwner owner, const void* data, std::size_t size) {
  ColumnBuffer buffer;
  if (size == 0) return buffer;
  buffer.owner_ = std::move(owner);
  // With no capacity, it is not written.
  buffer.data_ = const_cast<char*>(static_cast<const char*>(data));
  buffer.size_ = size;
  return buffer;
}

ColumnBuffer ColumnBuffer::share() {
  if (size_ > 0) capacity_ = 0;
  return borrow(owner_, data_, size_);
}

void ColumnBuffer::truncate(std::size_t size) {
  size_ = size;
  if (size == 0 && capacity_ == 0) {
    owner_.reset();
    data_ = nullptr;
  }
}

void ColumnBuffer::grow(std::size_t bytes) {
  constexpr std::size_t smallest = 64;
  const std::size_t capacity = std::max({bytes, 2 * size_, smallest});
  std::shared_ptr<char[]> grown{new char[capacity]};
  std::copy_n(data_, size_, grown.get());
  data_ = grown.get();
  owner_ = std::move(grown);
  capacity_ = capacity;
}

void ColumnBuffer::swap(ColumnBuffer& other) noexcept {
  std::swap(owner_, other.owner_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
}

std::size_t Bitmap::count_zeros() const {
  std::size_t ones = 0;
  for (std::size_t word = 0; word < size_ / 64; ++word) ones += std::popcount(word_at(data() + 8 * word));
  for (std::size_t i = size_ / 64 * 64; i < size_; ++i) ones += (*this)[i] ? 1 : 0;
  return size_ - ones;
}

void Bitmap::append_copies(bool bit, std::size_t count) {
  const std::size_t end = size_ + count;
  while (size_ < end && size_ % 8 != 0) push(bit);
  const std::size_t bytes = bytes_for(end - size_);
  std::fill_n(bytes_.extend(bytes), bytes, bit ? '\xff' : '\0');
  size_ = end;
}

void Bitmap::append(const char* bytes, std::size_t from, std::size_t to) {
  if (size_ % 8 == 0 && from % 8 == 0) {
    bytes_.append(bytes + from / 8, bytes_for(to - from));
    size_ += to - from;
    return;
  }
  push_each(to - from, [=](std::size_t i) { return bit_at(bytes, from + i); });
}

void Bitmap::truncate(std::size_t size) {
  size_ = std::min(size_, size);
  bytes_.truncate(bytes_for(size_));
}

}  // namespace weir::detail
