#pragma once

#include <functional>

#include "weir/detail/ttl_change.hpp"
#include "weir/error.hpp"

namespace weir::detail {

/// The record or timer that a keyed function is handling.
template <class K>
struct KeyedCall {
  KeyRef<K> key;
  Millis time;
};

/// Frees a state's expired entries in the background of the operator's steps. Reads do not depend on it.
class Sweeper {
public:
  struct Rules {
    Duration lifetime;
    TimeDomain domain;
    /// The operator's, which outlive the sweeper.
    const Millis& watermark;
    const Clock& clock;
  };

  explicit Sweeper(const Rules& rules) : rules_{rules} {}
  virtual ~Sweeper() = default;

  TimeDomain domain() const { return rules_.domain; }
  /// While an event-time timer fires, its own time is the present: how far the watermark has leapt past it depends on
  /// speed, and must not decide what the timer sees.
  Millis now() const {
    return rules_.domain == TimeDomain::event ? timer_time.value_or(rules_.watermark) : rules_.clock.wall();
  }
  Millis expiry(Millis record_time) const {
    return saturating_add(rules_.domain == TimeDomain::event ? std::max(record_time, now()) : now(),
                          rules_.lifetime.count());
  }

  virtual std::optional<Millis> next() = 0;
  /// Returns whether nothing is due any more.
  virtual bool sweep(std::size_t limit) = 0;

  std::optional<Millis> timer_time;

private:
  Rules rules_;
};

template <class K>
struct KeySweeper : Sweeper {
  /// When a key's value expires, and when the key is next looked at.
  using Lifetime = std::pair<Millis, Alarm>;
  /// Frees what has expired of a key's state, and returns when to look again, if anything is left.
  using Purge = std::function<std::optional<Millis>(KeyRef<K>, Millis now, Millis last_expiry)>;

  KeySweeper(InstanceState& state, const std::string& name, const Rules& rules, Purge purge_key)
      : Sweeper{rules},
        lifetimes{state.table<K, Lifetime>(TtlChange::lifetimes_name(name)).space()},
        queue{state.timers<K>(TtlChange::expiry_name(name))},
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

}  // namespace weir::detail
