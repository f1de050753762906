// The state that a process function keeps for each key. Declare it in `open`, through a KeyedSetup (see process.hpp).
// Each method takes the context of the current call, and works on that call's key.
#pragma once

#include <map>

#include "weir/detail/keyed_list.hpp"

namespace weir {

/// How long an entry of state lives after it was last written. In event time that counts from the timestamp of the
/// record that wrote it, until the watermark gets there.
struct Ttl {
  Duration lifetime;
  TimeDomain domain = TimeDomain::processing;
};

/// Who gets the items of an operator's list after a restore.
enum class Redistribution : std::uint8_t {
  split,  ///< Each item goes to one instance: its own, unless the parallelism changed.
  all,    ///< Every instance gets the items of all.
  same,   ///< All instances hold the same items, and each gets one copy.
};

/// One value per key. Pointers and references into any keyed state are valid until that state is next used.
template <class V>
class ValueState : public detail::KeyedHandle<V> {
public:
  using detail::KeyedHandle<V>::KeyedHandle;

  /// Null if the key has no value.
  const V* get(const detail::HasKey auto& context) const {
    const auto& call = context.call();
    return this->expired(call) ? nullptr : this->space(call).find(call.key);
  }

  /// The key's value for changing in place; `V{}` if it had none.
  V& edit(const detail::HasKey auto& context) const {
    const auto& call = context.call();
    if (this->expired(call)) this->clear(context);
    this->written(call);
    return this->space(call)[call.key];
  }

  void set(const detail::HasKey auto& context, V value) const { edit(context) = std::move(value); }

  /// Removes all that the key has in this state.
  void clear(const detail::HasKey auto& context) const { this->space(context.call()).erase(context.call().key); }
};

/// A list per key, which may be larger than memory. With a TTL each item expires by itself.
template <class V>
class ListState : public detail::KeyedListHandle<detail::ListItems<V>> {
public:
  using detail::KeyedListHandle<detail::ListItems<V>>::KeyedListHandle;

  /// Appends an item.
  void add(const detail::HasKey auto& context, V item) const {
    const auto& call = context.call();
    const auto expiry = this->written(call);
    this->lists(call).edit(call.key).push_back({std::move(item), expiry});
  }

  /// A copy of the items, oldest first.
  std::vector<V> get(const detail::HasKey auto& context) const {
    std::vector<V> items;
    for_each(context, [&](const V& item) { items.push_back(item); });
    return items;
  }

  /// Calls `visit(item)` for each, oldest first, without holding them all in memory. It must not use this state.
  template <class Visit>
  void for_each(const detail::HasKey auto& context, Visit visit) const {
    if (const auto list = this->lists(context.call()).find(context.call().key))
      this->visit_alive(*list, 0, list->size(), [&](const auto& item) { visit(item.first); });
  }

  /// Removes all that the key has in this state.
  void clear(const detail::HasKey auto& context) const { this->lists(context.call()).clear(context.call().key); }
};

/// An ordered map per key, which may be larger than memory. With a TTL each entry expires by itself.
template <class Name, class V>
class MapState : public detail::KeyedListHandle<detail::MapEntries<Name, V>> {
  using Entries = detail::MapEntries<Name, V>;

public:
  using detail::KeyedListHandle<Entries>::KeyedListHandle;

  /// Null if there is no such entry.
  const V* get(const detail::HasKey auto& context, const Name& name) const {
    const auto list = this->lists(context.call()).find(context.call().key);
    const auto* entry = list ? entry_at(*list, place_of(*list, name), name) : nullptr;
    return entry != nullptr && this->alive(entry->second) ? &entry->first : nullptr;
  }

  void set(const detail::HasKey auto& context, const Name& name, V value) const {
    const auto& call = context.call();
    std::pair entry{std::move(value), this->written(call)};
    auto list = this->lists(call).edit(call.key);
    const std::size_t place = place_of(list, name);
    if (entry_at(list, place, name) == nullptr) list.insert(place, {name, std::move(entry)});
    else list.edit(place, [&](auto& item) { item.second = std::move(entry); });
  }

  /// Does nothing if there is no such entry.
  void erase(const detail::HasKey auto& context, const Name& name) const {
    const auto& call = context.call();
    const auto list = this->lists(call).find(call.key);
    const std::size_t place = list ? place_of(*list, name) : 0;
    if (list && entry_at(*list, place, name) != nullptr) this->lists(call).erase(call.key, place, place + 1);
  }

  /// Erases the entries from the name `from` on, up to but without `to`.
  void erase_range(const detail::HasKey auto& context, const Name& from, const Name& to) const {
    const auto& call = context.call();
    if (const auto list = this->lists(call).find(call.key))
      this->lists(call).erase(call.key, place_of(*list, from), place_of(*list, to));
  }

  /// Calls `visit(name, value)` for each entry, in order. It must not use this state.
  template <class Visit>
  void for_each(const detail::HasKey auto& context, Visit visit) const {
    if (const auto list = this->lists(context.call()).find(context.call().key))
      this->visit_alive(*list, 0, list->size(), [&](const auto& item) { visit(item.first, item.second.first); });
  }

  /// The same from the name `from` on, up to but without `to`. It reads only those entries.
  template <class Visit>
  void for_each_in_range(const detail::HasKey auto& context, const Name& from, const Name& to, Visit visit) const {
    if (const auto list = this->lists(context.call()).find(context.call().key)) {
      this->visit_alive(*list, place_of(*list, from), place_of(*list, to),
                        [&](const auto& item) { visit(item.first, item.second.first); });
    }
  }

  /// The lowest name; empty if there is no entry.
  std::optional<Name> first(const detail::HasKey auto& context) const {
    std::optional<Name> name;
    if (const auto list = this->lists(context.call()).find(context.call().key)) {
      list->visit(0, [&](std::size_t, const auto& item) {
        if (this->alive(Entries::expiry_of(item))) name = item.first;
        return !name;
      });
    }
    return name;
  }

  /// Removes all that the key has in this state.
  void clear(const detail::HasKey auto& context) const { this->lists(context.call()).clear(context.call().key); }

private:
  static std::size_t place_of(const auto& list, const Name& name) {
    return list.partition_point([&](const Name& other) { return Entries::before(other, name); });
  }

  /// The value and expiry at a name's place, if that name is there.
  static const std::pair<V, detail::Millis>* entry_at(const auto& list, std::size_t place, const Name& name) {
    if (place == list.size()) return nullptr;
    const auto& [found, entry] = list[place];
    return Entries::before(name, found) ? nullptr : &entry;
  }
};

/// A running aggregate of `In` values per key, which gives a `Result`.
template <class In, class Result>
class AggregatingState {
public:
  AggregatingState() = default;

  template <class K, class Aggregate>
  AggregatingState(std::type_identity<K>, ValueState<typename Aggregate::Accumulator> state, Aggregate aggregate)
      : add_{[=](const void* call, const In& value) { aggregate.add(state.edit(Bare<K>{call}), value); }},
        get_{[=](const void* call) {
          const auto* accumulator = state.get(Bare<K>{call});
          return accumulator != nullptr ? std::optional<Result>{aggregate.result(*accumulator)} : std::nullopt;
        }},
        clear_{[=](const void* call) { state.clear(Bare<K>{call}); }} {}

  void add(const detail::HasKey auto& context, const In& value) const { add_(&context.call(), value); }
  /// Empty if nothing was added for the key.
  std::optional<Result> get(const detail::HasKey auto& context) const { return get_(&context.call()); }
  void clear(const detail::HasKey auto& context) const { clear_(&context.call()); }

private:
  template <class K>
  struct Bare {
    const void* erased;
    const detail::KeyedCall<K>& call() const { return *static_cast<const detail::KeyedCall<K>*>(erased); }
  };

  std::function<void(const void*, const In&)> add_;
  std::function<std::optional<Result>(const void*)> get_;
  std::function<void(const void*)> clear_;
};

}  // namespace weir
