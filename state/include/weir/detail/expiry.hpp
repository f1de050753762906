#pragma once

#include "weir/detail/keyed_list.hpp"

// How each kind of keyed state expires.
// - `purge` frees what has expired of a key, and returns when to look at it again, if anything is left.
// - `renew` frees what had expired under a former TTL, and gives the rest the expiry that it is told.
namespace weir::detail {

/// A value, which lives until its key's last expiry.
template <class K, class V>
struct ExpiresWhole {
  Space<K, V>& slots;

  std::optional<Millis> purge(KeyRef<K> key, Millis now, Millis last_expiry) const {
    if (last_expiry > now) return slots.find(key) != nullptr ? std::optional{last_expiry} : std::nullopt;
    slots.erase(key);
    return std::nullopt;
  }

  void renew(KeyRef<K> key, Millis old_now, FunctionRef<Millis()> new_expiry) const {
    if (old_now == max_time) slots.erase(key);
    else new_expiry();
  }
};

/// A list or map, each of whose items has its expiry beside it.
template <class K, class Traits>
struct ExpiresByItem : KeyedLists<K, Traits> {
  std::optional<Millis> purge(KeyRef<K> key, Millis now, Millis last_expiry) const {
    if (last_expiry <= now) this->clear(key);
    if (this->slots.find(key) == nullptr) return std::nullopt;
    // A long list takes several steps.
    constexpr std::size_t most_items_at_once = 256;
    return erase_expired(key, now, most_items_at_once) ? last_expiry : now;
  }

  void renew(KeyRef<K> key, Millis old_now, FunctionRef<Millis()> new_expiry) const {
    if (old_now == max_time) this->clear(key);
    else erase_expired(key, old_now, SIZE_MAX);
    if (this->slots.find(key) == nullptr) return;
    const Millis expiry = new_expiry();
    auto list = this->edit(key);
    for (std::size_t index = 0; index < list.size(); ++index)
      list.edit(index, [&](auto& item) { Traits::expiry_of(item) = expiry; });
  }

private:
  /// Returns whether none is left that has expired.
  bool erase_expired(KeyRef<K> key, Millis now, std::size_t most) const {
    auto list = this->edit(key);
    const DueBy expired = expired_by(now);
    for (std::size_t from = list.first_due(0, expired); from < list.size(); from = list.first_due(from, expired)) {
      if (most == 0) return false;
      std::size_t to = from;
      for (; most > 0 && to < list.size() && expired(Traits::due_of(list[to])); --most) ++to;
      list.erase(from, to);
    }
    if (list.empty()) this->slots.erase(key);
    return true;
  }
};

/// `sweeper` is null if the state no longer has a TTL.
template <class K, class Expiry>
TtlChange::Step renewal_of(Expiry expiry, KeySweeper<K>* sweeper) {
  return [expiry, sweeper](ScanCursor& cursor, std::size_t limit, Millis old_now) {
    std::vector<std::pair<K, Tag>> keys;
    expiry.slots.scan(cursor, limit, [&](KeyRef<K> key, const auto&) { keys.emplace_back(key.key, key.tag); });
    for (const auto& [value, tag] : keys) {
      const KeyRef<K> key{value, tag};
      expiry.renew(key, old_now, [&] { return sweeper != nullptr ? sweeper->written({key, min_time}) : max_time; });
    }
  };
}

}  // namespace weir::detail
