#include "packed_rows.hpp"

#include "weir/error.hpp"

namespace weir::detail::query {
namespace {

template <class T>
char* put_word(char* at, T word) {
  std::memcpy(at, &word, sizeof word);
  return at + sizeof word;
}

/// Copies the end of a row that has moved by `distance`.
void move_end(const char* from, char* to, std::ptrdiff_t distance) {
  put_word(to, static_cast<std::uint32_t>(static_cast<std::ptrdiff_t>(word_at<std::uint32_t>(from)) + distance));
}

}  // namespace

PackedRows::PackedRows(std::move_iterator<Iterator> first, std::move_iterator<Iterator> last)
    : count{static_cast<std::uint32_t>(last - first)} {
  const Iterator from = first.base();
  const std::size_t start = from.offset();
  const std::size_t length = last.base().offset() - start;
  bytes.reserve(length + count * sizeof(End));
  bytes.append(from.rows_ + start, length).append(from.ends_ + from.index_ * sizeof(End), count * sizeof(End));
  for (char* end = bytes.data() + length; end != bytes.data() + bytes.size(); end += sizeof(End))
    move_end(end, end, -static_cast<std::ptrdiff_t>(start));
}

void PackedRows::write(std::size_t offset, const StoredRow& stored) {
  char* at = put_word(put_word(bytes.data() + offset, stored.time), stored.count);
  at = put_word(at, static_cast<std::uint32_t>(stored.order.size()));
  std::char_traits<char>::move(at, stored.order.data(), stored.order.size());
  std::char_traits<char>::move(at + stored.order.size(), stored.row.data(), stored.row.size());
}

PackedRows::Iterator PackedRows::insert(Iterator place, const StoredRow& stored) {
  const auto index = static_cast<std::size_t>(place.index_);
  const std::size_t start = place.offset();
  const std::size_t length = bytes_of(stored);
  const std::size_t former_ends = bytes.size() - count * sizeof(End);
  if (former_ends + length > std::numeric_limits<End>::max())
    throw Error{"a few rows of one key have 4 GiB together, which is the limit."};
  bytes.resize(bytes.size() + length + sizeof(End));

  const char* const from = bytes.data() + former_ends;
  char* const to = bytes.data() + former_ends + length;
  for (std::size_t later = count; later > index; --later)
    move_end(from + (later - 1) * sizeof(End), to + later * sizeof(End), static_cast<std::ptrdiff_t>(length));
  put_word(to + index * sizeof(End), static_cast<End>(start + length));
  // The later rows and the earlier ends lie next to each other.
  std::memmove(bytes.data() + start + length, bytes.data() + start, former_ends - start + index * sizeof(End));
  write(start, stored);
  ++count;
  return begin() + place.index_;
}

void PackedRows::erase(Iterator first, Iterator last) {
  if (first == last) return;
  const auto index = static_cast<std::size_t>(first.index_);
  const auto erased = static_cast<std::size_t>(last - first);
  const std::size_t start = first.offset();
  const std::size_t length = last.offset() - start;
  const std::size_t ends = bytes.size() - count * sizeof(End) - length;
  std::memmove(bytes.data() + start, bytes.data() + start + length, ends - start + index * sizeof(End));

  count -= static_cast<std::uint32_t>(erased);
  char* const to = bytes.data() + ends;
  for (std::size_t later = index; later < count; ++later)
    move_end(to + length + (later + erased) * sizeof(End), to + later * sizeof(End),
             -static_cast<std::ptrdiff_t>(length));
  bytes.resize(ends + count * sizeof(End));
}

}  // namespace weir::detail::query
