#pragma once

#include <iterator>

#include "weir/detail/slot_index.hpp"
#include "weir/detail/text_words.hpp"

namespace weir::detail::query {

/// A view of a row in state.
struct StoredRow {
  /// Bytes that sort as the rows should.
  std::string_view order;
  std::string_view row;
  /// Its event time or, where state expires, when it was written.
  Millis time = 0;
  /// Of its copies, or of its partners in a join.
  std::int64_t count = 0;
};

/// A short list of rows in one piece of memory, with as much of a vector's interface as a PagedList needs. Views and
/// iterators are valid until it is changed, even if it is moved.
struct PackedRows {
  /// The rows one after another, and then where each ends, in 4 bytes. A row is its time (8), its count (8), the size
  /// of its order (4), its order and its values.
  std::string bytes;
  std::uint32_t count = 0;
  WEIR_FIELDS(PackedRows, bytes, count)

  class Iterator {
  public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = StoredRow;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;

    [[gnu::always_inline]] StoredRow operator*() const {
      const char* const head = rows_ + offset();
      const std::string_view rest{head + head_bytes, rows_ + (*this + 1).offset()};
      const std::size_t order_size = word_at<std::uint32_t>(head + 2 * sizeof(Millis));
      return {{rest.data(), order_size},
              {rest.data() + order_size, rest.size() - order_size},
              static_cast<Millis>(word_at(head)),
              static_cast<std::int64_t>(word_at(head + sizeof(Millis)))};
    }
    StoredRow operator[](difference_type steps) const { return *(*this + steps); }

    Iterator& operator+=(difference_type steps) {
      index_ += steps;
      return *this;
    }
    Iterator& operator-=(difference_type steps) { return *this += -steps; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return std::exchange(*this, *this + 1); }
    Iterator operator--(int) { return std::exchange(*this, *this - 1); }
    friend Iterator operator+(Iterator at, difference_type steps) { return at += steps; }
    friend Iterator operator+(difference_type steps, Iterator at) { return at += steps; }
    friend Iterator operator-(Iterator at, difference_type steps) { return at -= steps; }
    friend difference_type operator-(const Iterator& a, const Iterator& b) { return a.index_ - b.index_; }
    friend bool operator==(const Iterator& a, const Iterator& b) { return a.index_ == b.index_; }
    friend auto operator<=>(const Iterator& a, const Iterator& b) { return a.index_ <=> b.index_; }

  private:
    friend PackedRows;
    Iterator(const char* rows, const char* ends) : rows_{rows}, ends_{ends} {}
    std::size_t offset() const { return index_ == 0 ? 0 : word_at<End>(ends_ + (index_ - 1) * sizeof(End)); }

    const char* rows_ = nullptr;
    const char* ends_ = nullptr;
    difference_type index_ = 0;
  };

  PackedRows() = default;
  PackedRows(std::move_iterator<Iterator> first, std::move_iterator<Iterator> last);

  static std::size_t bytes_of(const StoredRow& stored) { return head_bytes + stored.order.size() + stored.row.size(); }

  std::size_t size() const { return count; }
  std::size_t capacity() const { return count; }
  bool empty() const { return count == 0; }
  Iterator begin() const { return {bytes.data(), bytes.data() + bytes.size() - count * sizeof(End)}; }
  Iterator end() const { return begin() + count; }
  StoredRow operator[](std::size_t index) const { return begin()[static_cast<std::ptrdiff_t>(index)]; }
  StoredRow front() const { return *begin(); }
  StoredRow back() const { return end()[-1]; }

  /// Asks for what a look at the last row needs.
  [[gnu::always_inline]] void prefetch() const {
    const char* const last = bytes.data() + bytes.size();
    prefetch_line(last);
    prefetch_line(last - std::min(bytes.size(), cache_line));
    prefetch_line(last - std::min(bytes.size(), 2 * cache_line));
  }

  /// The row must not lie in this list.
  Iterator insert(Iterator place, const StoredRow& stored);
  void push_back(const StoredRow& stored) { insert(end(), stored); }
  void erase(Iterator first, Iterator last);
  void shrink_to_fit() { bytes.shrink_to_fit(); }

  /// `change(StoredRow&)` may point the views at other bytes of the same sizes.
  void edit(std::size_t index, auto& change) {
    StoredRow stored = (*this)[index];
    change(stored);
    write((begin() + static_cast<std::ptrdiff_t>(index)).offset(), stored);
  }

private:
  using End = std::uint32_t;
  static constexpr std::size_t head_bytes = 2 * sizeof(Millis) + sizeof(std::uint32_t);

  void write(std::size_t offset, const StoredRow& stored);
};

}  // namespace weir::detail::query
