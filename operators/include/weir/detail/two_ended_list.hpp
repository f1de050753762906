#pragma once

#include <algorithm>
#include <vector>

namespace weir::detail {

/// A vector with room at its front too, so that a change near either end does not move the rest each time. It is saved
/// as any list is.
template <class T, class Items = std::vector<T>>
class TwoEndedList {
public:
  using value_type = T;
  using iterator = typename Items::iterator;

  auto begin() { return items_.begin() + room_; }
  auto begin() const { return items_.begin() + room_; }
  auto end() { return items_.end(); }
  auto end() const { return items_.end(); }
  T* data() { return items_.data() + room_; }
  T& operator[](std::size_t index) { return data()[index]; }
  T& back() { return items_.back(); }
  /// An empty list has no room at its front.
  bool empty() const { return items_.empty(); }
  std::size_t size() const { return items_.size() - static_cast<std::size_t>(room_); }
  std::size_t capacity() const { return items_.capacity(); }
  /// With blank items in the room.
  Items& storage() { return items_; }

  void push_back(T item) { items_.push_back(std::move(item)); }
  void clear() { *this = {}; }

  iterator insert(iterator at, T item) {
    const auto before = at - begin();
    if (!is_nearer_the_front(before, end() - at)) return items_.insert(at, std::move(item));
    if (room_ == 0) {
      room_ = static_cast<std::ptrdiff_t>(size() / 2);
      items_.insert(items_.begin(), static_cast<std::size_t>(room_), T{});
    }
    --room_;
    const auto place = std::move(begin() + 1, begin() + 1 + before, begin());
    *place = std::move(item);
    return place;
  }

  void erase(iterator from, iterator to) {
    if (is_nearer_the_front(from - begin(), end() - to)) {
      if (from != to) std::move_backward(begin(), from, to);
      for (auto count = to - from; count > 0; --count, ++room_) *begin() = T{};
    } else {
      items_.erase(from, to);
    }
    if (room_ == 0 || static_cast<std::size_t>(room_) < size()) return;
    items_.erase(items_.begin(), begin());
    room_ = 0;
  }

private:
  /// A few items are cheaper to move than to keep room for.
  static bool is_nearer_the_front(std::ptrdiff_t before, std::ptrdiff_t after) { return before + 16 < after; }

  Items items_;
  std::ptrdiff_t room_ = 0;
};

}  // namespace weir::detail
