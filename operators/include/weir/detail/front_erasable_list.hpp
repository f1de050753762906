#pragma once

#include <vector>

namespace weir::detail {

/// A vector whose first items can be erased without moving the rest each time. It is saved as any list is.
template <class T>
class FrontErasableList {
public:
  using value_type = T;
  using iterator = typename std::vector<T>::iterator;

  auto begin() { return items_.begin() + erased_; }
  auto begin() const { return items_.begin() + erased_; }
  auto end() { return items_.end(); }
  auto end() const { return items_.end(); }
  T* data() { return items_.data() + erased_; }
  T& operator[](std::size_t index) { return data()[index]; }
  std::size_t size() const { return items_.size() - static_cast<std::size_t>(erased_); }
  std::size_t capacity() const { return items_.capacity(); }

  iterator insert(iterator at, T item) { return items_.insert(at, std::move(item)); }
  iterator erase(iterator from, iterator to) { return items_.erase(from, to); }
  void clear() { *this = {}; }

  void erase_first(std::size_t count) {
    for (; count > 0; --count, ++erased_) *begin() = T{};
    if (static_cast<std::size_t>(erased_) < size()) return;
    items_.erase(items_.begin(), begin());
    erased_ = 0;
  }

private:
  std::vector<T> items_;
  std::ptrdiff_t erased_ = 0;
};

}  // namespace weir::detail
