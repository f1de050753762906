// The state that a process function keeps for each key. Declare it in `open`, through a KeyedSetup (see process.hpp).
// Each method takes the context of the current call, and works on that call's key.
#pragma once

#include <map>

#include "weir/detail/keyed_handle.hpp"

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
  void clear(const detail::HasKey auto& context) const { this->erase_key(context.call()); }
};

/// A list per key. With a TTL each item expires by itself.
template <class V>
class ListState : public detail::KeyedHandle<std::vector<std::pair<V, detail::Millis>>> {
public:
  using detail::KeyedHandle<std::vector<std::pair<V, detail::Millis>>>::KeyedHandle;

  /// Appends an item.
  void add(const detail::HasKey auto& context, V item) const {
    const auto& call = context.call();
    const auto expiry = this->written(call);
    this->space(call)[call.key].emplace_back(std::move(item), expiry);
  }

  /// A copy of the items, oldest first.
  std::vector<V> get(const detail::HasKey auto& context) const {
    std::vector<V> items;
    if (const auto* stored = this->space(context.call()).find(context.call().key)) {
      for (const auto& [item, expiry] : *stored) {
        if (this->alive(expiry)) items.push_back(item);
      }
    }
    return items;
  }

  /// Removes all that the key has in this state.
  void clear(const detail::HasKey auto& context) const { this->erase_key(context.call()); }
};

/// An ordered map per key. With a TTL each entry expires by itself.
template <class Name, class V>
class MapState : public detail::KeyedHandle<std::map<Name, std::pair<V, detail::Millis>>> {
public:
  using detail::KeyedHandle<std::map<Name, std::pair<V, detail::Millis>>>::KeyedHandle;

  /// Null if there is no such entry.
  const V* get(const detail::HasKey auto& context, const Name& name) const {
    const auto* entries = this->space(context.call()).find(context.call().key);
    if (entries == nullptr) return nullptr;
    const auto found = entries->find(name);
    return found != entries->end() && this->alive(found->second.second) ? &found->second.first : nullptr;
  }

  void set(const detail::HasKey auto& context, const Name& name, V value) const {
    const auto& call = context.call();
    const auto expiry = this->written(call);
    this->space(call)[call.key][name] = {std::move(value), expiry};
  }

  /// Does nothing if there is no such entry.
  void erase(const detail::HasKey auto& context, const Name& name) const {
    auto* entries = this->space(context.call()).edit(context.call().key);
    if (entries == nullptr) return;
    const bool erased = entries->erase(name) > 0;
    if (erased && entries->empty()) clear(context);
  }

  /// Calls `visit(name, value)` for each entry, in order. It must not use this state.
  template <class Visit>
  void for_each(const detail::HasKey auto& context, Visit visit) const {
    if (const auto* entries = this->space(context.call()).find(context.call().key)) {
      for (const auto& [name, entry] : *entries) {
        if (this->alive(entry.second)) visit(name, entry.first);
      }
    }
  }

  /// Removes all that the key has in this state.
  void clear(const detail::HasKey auto& context) const { this->erase_key(context.call()); }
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
