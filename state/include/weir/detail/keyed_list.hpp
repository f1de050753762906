#pragma once

#include <functional>

#include "weir/detail/keyed_handle.hpp"

// How ListState and MapState keep a key's items: each with its expiry beside it, in a PagedList.
namespace weir::detail {

/// An expiry is kept as due in the first of the two domains, whichever its TTL has.
inline DueTimes due_at_expiry(Millis expiry) { return {expiry == max_time ? std::nullopt : std::optional{expiry}}; }
inline DueBy expired_by(Millis time) { return {0, time}; }

template <class V>
struct ListItems {
  using Item = std::pair<V, Millis>;
  using Tail = std::vector<Item>;
  using Order = None;
  static constexpr bool order_can_change = false;

  static None order_of(const Item& /*item*/) { return {}; }
  static auto& expiry_of(auto& item) { return item.second; }
  static DueTimes due_of(const Item& item) { return due_at_expiry(expiry_of(item)); }
};

template <class Name, class V>
struct MapEntries {
  using Item = std::pair<Name, std::pair<V, Millis>>;
  using Tail = std::vector<Item>;
  using Order = Name;
  /// An upgrade may renumber an enum, or reorder a struct's fields.
  static constexpr bool order_can_change = std::is_enum_v<Name> || !(Scalar<Name> || Text<Name>);

  static const Name& order_of(const Item& item) { return item.first; }
  static auto& expiry_of(auto& item) { return item.second.second; }
  static DueTimes due_of(const Item& item) { return due_at_expiry(expiry_of(item)); }
  static bool before(const Name& a, const Name& b) { return std::less<Name>{}(a, b); }
};

/// What a key's slot holds of a list or map.
template <class Traits>
struct KeyedItems : Paged<typename Traits::Tail> {
  // Not an aggregate, so that the field that is not saved draws no warning.
  KeyedItems() {}  // NOLINT(modernize-use-equals-default)

  /// Whether it is known to be in today's order.
  mutable bool order_checked = false;
  WEIR_FIELDS(KeyedItems, tail, paged)
};

/// Stands for a type's fields and enumerators, on which its order may depend.
std::uint64_t stamp_of(const TypeInfo& type);

/// The tables of one list or map state.
template <class K, class Traits>
struct KeyedLists {
  using List = PagedList<K, Traits>;
  using Slot = KeyedItems<Traits>;

  /// For reading. Empty if the key has no items.
  std::optional<const List> find(KeyRef<K> key) const {
    const Slot* slot = slots.find(key);
    if (slot == nullptr) return std::nullopt;
    // A view for reading changes nothing.
    const List list = view(const_cast<Slot&>(*slot), key);
    return in_order(*slot, list) ? list : edit(key);
  }

  List edit(KeyRef<K> key) const {
    Slot& slot = slots[key];
    List list = view(slot, key);
    if (!in_order(slot, list)) sort(list);
    slot.order_checked = true;
    return list;
  }

  /// A key goes with its last item.
  void erase(KeyRef<K> key, std::size_t from, std::size_t to) const {
    if (from >= to) return;
    List list = edit(key);
    list.erase(from, to);
    if (list.empty()) slots.erase(key);
  }

  void clear(KeyRef<K> key) const {
    const Slot* slot = slots.find(key);
    if (slot != nullptr && slot->paged > 0) PageTree<K, Traits>{pages, key}.erase(0, slot->paged);
    slots.erase(key);
  }

  Space<K, Slot>& slots;
  Pages<K, Traits>& pages;

private:
  List view(Slot& slot, KeyRef<K> key) const {
    if constexpr (Traits::order_can_change) {
      static const std::uint64_t stamp = stamp_of(type_info<typename Traits::Order>());
      return {slot, pages, key, stamp};
    } else {
      return {slot, pages, key};
    }
  }

  static bool not_before(const typename Traits::Item& a, const typename Traits::Item& b) {
    return !Traits::before(a.first, b.first);
  }

  static bool in_order([[maybe_unused]] const Slot& slot, [[maybe_unused]] const List& list) {
    if constexpr (Traits::order_can_change) {
      if (!slot.order_checked)
        slot.order_checked =
            std::ranges::adjacent_find(slot.tail, not_before) == slot.tail.end() && !list.has_other_stamp();
      return slot.order_checked;
    } else {
      return true;
    }
  }

  /// Of names that have become equal, the first stays.
  static void sort([[maybe_unused]] List& list) {
    if constexpr (Traits::order_can_change) {
      std::vector<typename Traits::Item> items;
      list.visit(0, [&](std::size_t, const auto& item) {
        items.push_back(item);
        return true;
      });
      std::ranges::stable_sort(items, Traits::before, Traits::order_of);
      items.erase(std::unique(items.begin(), items.end(), not_before), items.end());
      list.erase(0, list.size());
      for (auto& item : items) list.push_back(std::move(item));
    }
  }
};

/// The base of ListState and MapState.
template <class Traits>
class KeyedListHandle : public KeyedHandle<KeyedItems<Traits>> {
public:
  KeyedListHandle() = default;
  KeyedListHandle(SpaceBase& slots, SpaceBase& pages, Sweeper* sweeper)
      : KeyedHandle<KeyedItems<Traits>>{slots, sweeper}, pages_{&pages} {}

protected:
  template <class K>
  KeyedLists<K, Traits> lists(const KeyedCall<K>& call) const {
    return {this->space(call), static_cast<Pages<K, Traits>&>(*pages_)};
  }

  /// Visits the items in [from, to) that have not expired.
  template <class K, class Visit>
  void visit_alive(const PagedList<K, Traits>& list, std::size_t from, std::size_t to, Visit visit) const {
    list.visit(from, [&](std::size_t index, const typename Traits::Item& item) {
      if (index < to && this->alive(Traits::expiry_of(item))) visit(item);
      return index + 1 < to;
    });
  }

private:
  SpaceBase* pages_ = nullptr;
};

}  // namespace weir::detail
