#pragma once

#include "weir/detail/keyed_handle.hpp"

// How each kind of keyed state expires. `prune` frees what has expired of a key's value, and returns whether the rest
// may go too.
namespace weir::detail {

/// A value, which lives until its key's last expiry.
struct ExpiresWhole {
  static bool prune(const auto& /*value*/, Millis now, Millis last_expiry) { return last_expiry <= now; }
  static void set_expiry(auto& /*value*/, Millis /*expiry*/) {}
};

/// A list or map, each of whose items has its expiry beside it.
struct ExpiresByItem {
  static bool prune(auto& items, Millis now, Millis /*last_expiry*/) {
    std::erase_if(items, [&](const auto& item) { return expiry_of(item) <= now; });
    return items.empty();
  }

  static void set_expiry(auto& items, Millis expiry) {
    for (auto& item : items) expiry_of(item) = expiry;
  }

  static auto& expiry_of(auto& item) {
    if constexpr (std::same_as<decltype(item.second), Millis>) return item.second;
    else return item.second.second;
  }
};

template <class Expiry, class K, class Stored>
typename KeySweeper<K>::Purge purge_of(Space<K, Stored>& space) {
  return [&space](KeyRef<K> key, Millis now, Millis last_expiry) -> std::optional<Millis> {
    Stored* stored = space.edit(key);
    if (stored != nullptr && !Expiry::prune(*stored, now, last_expiry))
      return last_expiry > now ? std::optional{last_expiry} : std::nullopt;
    space.erase(key);
    return std::nullopt;
  };
}

/// `sweeper` is null if the state no longer has a TTL.
template <class Expiry, class K, class Stored>
TtlChange::Step renewal_of(Space<K, Stored>& space, KeySweeper<K>* sweeper) {
  return [&space, sweeper](ScanCursor& cursor, std::size_t limit, Millis old_now) {
    std::vector<std::pair<K, Tag>> keys;
    space.scan(cursor, limit, [&](KeyRef<K> key, const Stored&) { keys.emplace_back(key.key, key.tag); });
    for (const auto& [value, tag] : keys) {
      const KeyRef<K> key{value, tag};
      Stored& stored = space[key];
      if (Expiry::prune(stored, old_now, max_time)) space.erase(key);
      else Expiry::set_expiry(stored, sweeper != nullptr ? sweeper->written({key, min_time}) : max_time);
    }
  };
}

}  // namespace weir::detail
