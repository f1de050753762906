#pragma once

#include "weir/detail/paged_list.hpp"

namespace weir::detail {

/// A key's sorted list as an engine sees it: for each item only what it is sorted by, such as a window. Only a kernel
/// knows the rest. The tail is read in place, whatever the items' type, and only the pages take a virtual call.
template <class Order>
class ListView {
public:
  std::size_t size() const { return paged_ + in_tail_; }
  bool empty() const { return in_tail_ == 0; }
  Order operator[](std::size_t index) const { return index >= paged_ ? in_tail(index - paged_) : in_pages(index); }

  /// The first index whose order is not `before`. That must be true for all ahead of that one only.
  template <class Before>
  std::size_t partition_point(Before before) const {
    if (paged_ > 0) [[unlikely]]
      return search_pages(before);
    std::size_t from = 0;
    for (std::size_t to = in_tail_; from < to;) {
      const std::size_t middle = from + (to - from) / 2;
      if (before(in_tail(middle))) from = middle + 1;
      else to = middle;
    }
    return from;
  }

protected:
  ~ListView() = default;

  /// After each change of the list.
  template <class Traits>
  void follow(const Paged<typename Traits::Tail>& slot) {
    if (!slot.tail.empty()) first_ = reinterpret_cast<const char*>(&Traits::order_of(slot.tail.front()));
    stride_ = sizeof(typename Traits::Item);
    in_tail_ = slot.tail.size();
    paged_ = slot.paged;
  }

private:
  virtual Order in_pages(std::size_t index) const = 0;
  virtual std::size_t search_pages(FunctionRef<bool(const Order&)> before) const = 0;
  const Order& in_tail(std::size_t index) const { return *reinterpret_cast<const Order*>(first_ + index * stride_); }

  const char* first_ = nullptr;
  std::size_t stride_ = 0;
  std::size_t in_tail_ = 0;
  std::size_t paged_ = 0;
};

/// The kernel's side of a `View`, which derives from ListView.
template <class View, class K, class Traits>
class ListViewOf : public View {
protected:
  using List = PagedList<K, Traits>;
  using Order = typename Traits::Order;

  ListViewOf(typename List::Slot& slot, Pages<K, Traits>& pages, KeyRef<K> key, auto&... arguments_of_view)
      : View{arguments_of_view...}, slot_{slot}, items_{slot, pages, key} {
    this->template follow<Traits>(slot_);
  }
  ~ListViewOf() = default;

  void insert_item(std::size_t index, typename Traits::Item item) {
    items_.insert(index, std::move(item));
    this->template follow<Traits>(slot_);
  }

  void erase_items(std::size_t from, std::size_t to) {
    items_.erase(from, to);
    this->template follow<Traits>(slot_);
  }

  typename List::Slot& slot_;
  List items_;

private:
  Order in_pages(std::size_t index) const final { return Traits::order_of(items_[index]); }
  std::size_t search_pages(FunctionRef<bool(const Order&)> before) const final {
    return items_.partition_point(before);
  }
};

}  // namespace weir::detail
