#pragma once

#include <map>

#include "weir/aggregates.hpp"
#include "weir/detail/collector.hpp"

namespace weir {

/// How long an entry of state lives after it was last written. In event time that counts from the timestamp of the
/// record that wrote it, until the watermark gets there.
struct Ttl {
  Duration lifetime;
  TimeDomain domain = TimeDomain::processing;
};

namespace detail {

/// The record or timer that a keyed function is handling.
template <class K>
struct KeyedCall {
  KeyRef<K> key;
  Millis time;
};

/// Frees a state's expired entries in the background of the operator's steps. Reads do not depend on it.
class Sweeper {
public:
  Sweeper(OperatorContext& context, Ttl ttl) : context_{context}, ttl_{ttl} {}
  virtual ~Sweeper() = default;

  TimeDomain domain() const { return ttl_.domain; }
  /// While an event-time timer fires, its own time is the present: how far the watermark has leapt past it depends on
  /// speed, and must not decide what the timer sees.
  Millis now() const {
    return ttl_.domain == TimeDomain::event ? timer_time.value_or(context_.watermark) : context_.clock.wall();
  }
  Millis expiry(Millis record_time) const {
    return saturating_add(ttl_.domain == TimeDomain::event ? std::max(record_time, now()) : now(),
                          ttl_.lifetime.count());
  }

  virtual std::optional<Millis> next() = 0;
  /// Returns whether nothing is due any more.
  virtual bool sweep(std::size_t limit) = 0;

  std::optional<Millis> timer_time;

private:
  OperatorContext& context_;
  Ttl ttl_;
};

template <class K>
struct KeySweeper : Sweeper {
  /// When a key's value expires, and when the key is next looked at.
  using Lifetime = std::pair<Millis, Alarm>;
  /// Frees what has expired of a key's state, and returns when to look again, if anything is left.
  using Purge = std::function<std::optional<Millis>(KeyRef<K>, Millis now, Millis last_expiry)>;

  KeySweeper(OperatorContext& context, const std::string& name, Ttl ttl, Purge purge_key)
      : Sweeper{context, ttl},
        lifetimes{context.state.table<K, Lifetime>(name + " (lifetimes)").space()},
        queue{context.state.timers<K>(name + " (expiry)")},
        purge{std::move(purge_key)} {}

  Millis written(const KeyedCall<K>& call) {
    auto& [last_expiry, alarm] = lifetimes[call.key];
    last_expiry = alarm.at ? std::max(last_expiry, expiry(call.time)) : expiry(call.time);
    alarm.set(queue, call.key, last_expiry);
    return expiry(call.time);
  }

  bool expired(KeyRef<K> key) {
    const Lifetime* lifetime = lifetimes.find(key);
    return lifetime != nullptr && lifetime->first <= now();
  }

  std::optional<Millis> next() override { return queue.next(); }

  bool sweep(std::size_t limit) override {
    const Millis present = now();
    return queue.drain(
        present, limit, [](Tag) {}, [] { return true; },
        [&](Millis time, KeyRef<K> key) {
          Lifetime* lifetime = lifetimes.edit(key);
          if (lifetime == nullptr || !lifetime->second.rings(time)) return;
          if (const auto again = purge(key, present, lifetime->first)) lifetime->second.set(queue, key, *again);
          else lifetimes.erase(key);
        });
  }

  Space<K, Lifetime>& lifetimes;
  TimerQueue<K>& queue;
  Purge purge;
};

template <class Context>
concept HasKey = requires(const Context& context) { context.call().key; };

/// What the kinds of keyed state share: a table of `Stored` by key, whose type the context brings.
template <class Stored>
class KeyedHandle {
public:
  KeyedHandle() = default;
  KeyedHandle(SpaceBase& space, Sweeper* sweeper) : space_{&space}, sweeper_{sweeper} {}

  /// Removes all that the current key has in this state.
  void clear(const HasKey auto& context) const { space(context.call()).erase(context.call().key); }

protected:
  template <class K>
  Space<K, Stored>& space(const KeyedCall<K>&) const {
    if (space_ == nullptr) [[unlikely]]
      throw Error{"a state is used that was never declared. Get it from the setup in open()."};
    return static_cast<Space<K, Stored>&>(*space_);
  }

  template <class K>
  bool expired(const KeyedCall<K>& call) const {
    return sweeper_ != nullptr && static_cast<KeySweeper<K>*>(sweeper_)->expired(call.key);
  }
  template <class K>
  Millis written(const KeyedCall<K>& call) const {
    return sweeper_ == nullptr ? max_time : static_cast<KeySweeper<K>*>(sweeper_)->written(call);
  }
  bool alive(Millis expiry) const { return sweeper_ == nullptr || expiry > sweeper_->now(); }

private:
  SpaceBase* space_ = nullptr;
  Sweeper* sweeper_ = nullptr;
};

}  // namespace detail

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
};

/// A list per key. With a TTL each item expires by itself.
template <class V>
class ListState : public detail::KeyedHandle<std::vector<std::pair<V, detail::Millis>>> {
public:
  using detail::KeyedHandle<std::vector<std::pair<V, detail::Millis>>>::KeyedHandle;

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

  void erase(const detail::HasKey auto& context, const Name& name) const {
    auto* entries = this->space(context.call()).edit(context.call().key);
    if (entries != nullptr && entries->erase(name) > 0 && entries->empty()) this->clear(context);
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
