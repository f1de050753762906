#pragma once

#include "weir/detail/page_tree.hpp"
#include "weir/detail/short_list.hpp"

namespace weir::detail {

/// What a key's slot holds of a list: its last items, which are all of them while they are few. The tail is empty only
/// if the list is.
template <class Items>
struct Paged {
  /// Tells a restore that a plain list or map may have been saved in its place.
  static constexpr bool is_paged_list = true;

  Items tail;
  /// How many come before those, in pages.
  std::uint64_t paged = 0;
  WEIR_FIELDS(Paged, tail, paged)
};

/// One key's list, which may be larger than memory. Each change costs the logarithm of its length, and appending costs
/// less. It is a view, valid until the table with the key's slot is next used. A reference to an item is valid until
/// the list is changed, or the step ends.
///
/// `Traits` has the types `Item`, `Tail` (a vector of them, or the like) and `Order`, and the functions `order_of` and
/// `due_of` of an item. Lists that are sorted are searched by the first; items that are due are found by the second.
template <class K, class Traits>
class PagedList {
public:
  using Item = typename Traits::Item;
  using Order = typename Traits::Order;
  using Slot = Paged<typename Traits::Tail>;

  /// `stamp` is kept with the pages, for the owner to tell later under what rules they were made.
  PagedList(Slot& slot, Pages<K, Traits>& pages, KeyRef<K> key, std::uint64_t stamp = 0)
      : tail_{slot.tail}, paged_{slot.paged}, pages_{pages}, key_{key}, stamp_{stamp} {}

  std::size_t size() const { return paged_ + tail_.size(); }
  bool empty() const { return tail_.empty(); }
  typename Leaves<Traits>::ItemRef operator[](std::size_t index) const {
    return index >= paged_ ? tail_[index - paged_] : tree().at(index);
  }
  bool has_other_stamp() const { return paged_ > 0 && tree().read(Tree::root).stamp != stamp_; }

  /// The first index whose order is not `before`. That must be true for all ahead of that one only.
  template <class Before>
  [[gnu::always_inline]] std::size_t partition_point(Before before) const {
    const auto item_before = [&](const Item& item) { return before(Traits::order_of(item)); };
    if (paged_ > 0 && !item_before(tail_.front())) [[unlikely]]
      return tree().partition_point(Before{before});
    // Among a few, going through them mispredicts fewer branches than halving does.
    const auto found = tail_.size() <= 8 ? std::ranges::find_if_not(tail_, item_before)
                                         : std::partition_point(tail_.begin(), tail_.end(), item_before);
    return paged_ + static_cast<std::size_t>(found - tail_.begin());
  }

  /// Calls `use(index, item)` from `from` on, until it returns false. It must not use this list.
  template <class Use>
  [[gnu::always_inline]] void visit(std::size_t from, const Use& use) const {
    if (from < paged_) [[unlikely]] {
      if (!tree().visit(from, std::nullopt, Use{use})) return;
    }
    from = std::max(from, paged_);
    for (auto item = in_tail(from); item != tail_.end() && use(from, static_cast<const Item&>(*item)); ++item) ++from;
  }

  /// The first index from `from` on whose item is due, or else the size.
  std::size_t first_due(std::size_t from, DueBy due) const {
    const auto stop_there = [&](std::size_t index, const Item&) {
      from = index;
      return false;
    };
    if (from < paged_ && !tree().visit(from, due, stop_there)) return from;
    for (from = std::max(from, paged_); from < size() && !due(Traits::due_of(tail_[from - paged_]));) ++from;
    return from;
  }

  DueTimes earliest_due() const {
    DueTimes due = paged_ > 0 ? tree().due() : DueTimes{};
    for (const Item& item : tail_) take_earlier(due, Traits::due_of(item));
    return due;
  }

  /// Calls `change(Item&)`, which must not use this list.
  template <class Change>
  void edit(std::size_t index, Change change) {
    if (index >= paged_) Leaves<Traits>::edit(tail_, index - paged_, change);
    else tree().edit(index, change);
  }

  [[gnu::always_inline]] void push_back(Item&& item) {
    tail_.push_back(std::move(item));
    page_out_beyond(items_per_page<Traits>(tail_.back()));
  }

  void insert(std::size_t index, Item&& item) {
    if (index >= paged_) [[likely]]
      return page_out_beyond(items_per_page<Traits>(*tail_.insert(in_tail(index), std::move(item))));
    tree().insert(index, std::move(item));
    ++paged_;
  }

  [[gnu::always_inline]] void erase(std::size_t from, std::size_t to) {
    if (to > paged_) tail_.erase(in_tail(std::max(from, paged_)), in_tail(to));
    if (paged_ > 0) [[unlikely]]
      PagedList{*this}.erase_paged(std::min(from, paged_), std::min(to, paged_));
    if constexpr (requires { bring_home(tail_); }) bring_home(tail_);
  }

private:
  using Tree = PageTree<K, Traits>;

  Tree tree() const { return {pages_, key_}; }
  auto in_tail(std::size_t index) const { return tail_.begin() + static_cast<std::ptrdiff_t>(index - paged_); }

  // The rare work is done on a copy of the view, which can then stay in registers.

  /// The tail keeps a page's worth, since most changes are near the end.
  void page_out_beyond(std::size_t page_size) {
    if (tail_.size() > 2 * page_size) [[unlikely]]
      PagedList{*this}.page_out(page_size);
  }

  [[gnu::noinline]] void page_out(std::size_t page_size) {
    Tree pages = tree();
    if (paged_ == 0) pages.make_root(stamp_);
    const auto step = static_cast<std::ptrdiff_t>(page_size);
    auto next = tail_.begin();
    for (; tail_.end() - next > 2 * step; next += step, paged_ += page_size)
      pages.append_leaf(typename Leaves<Traits>::Leaf(std::move_iterator{next}, std::move_iterator{next + step}));
    tail_.erase(tail_.begin(), next);
    // A list that an earlier release saved comes whole.
    if (tail_.capacity() > 8 * page_size) tail_.shrink_to_fit();
  }

  [[gnu::noinline]] void erase_paged(std::size_t from, std::size_t to) {
    if (from < to) tree().erase(from, to);
    paged_ -= to - from;
    if (paged_ == 0 || !tail_.empty()) return;
    for (auto&& item : tree().last_leaf()) tail_.push_back(std::move(item));
    tree().erase(paged_ - tail_.size(), paged_);
    paged_ -= tail_.size();
  }

  typename Traits::Tail& tail_;
  std::uint64_t& paged_;
  Pages<K, Traits>& pages_;
  KeyRef<K> key_;
  std::uint64_t stamp_;
};

/// For the traits of a list in which nothing falls due.
struct NothingDue {
  static DueTimes due_of(const auto& /*item*/) { return {}; }
};

}  // namespace weir::detail
