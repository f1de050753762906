#pragma once

#include <cstddef>

namespace weir::detail {

/// An array of some derived type, seen as its `Base` parts. It lets an engine read and change what it knows of the
/// entries in a key's list, such as their times, while only a kernel knows the rest.
template <class Base>
class StridedSpan {
public:
  template <class List>
    requires requires(List& list) { list.data(); }
  explicit StridedSpan(List& list)
      : first_{reinterpret_cast<char*>(static_cast<Base*>(list.data()))},
        stride_{sizeof(*list.data())},
        size_{list.size()} {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Base& operator[](std::size_t index) const { return *reinterpret_cast<Base*>(first_ + index * stride_); }

  /// The first index from `from` on for which `before` is false. It must be true for all ahead of that one only.
  template <class Before>
  std::size_t partition_point(std::size_t from, Before before) const {
    for (std::size_t to = size_; from < to;) {
      const std::size_t middle = from + (to - from) / 2;
      if (before((*this)[middle])) from = middle + 1;
      else to = middle;
    }
    return from;
  }

private:
  char* first_;
  std::size_t stride_;
  std::size_t size_;
};

}  // namespace weir::detail
