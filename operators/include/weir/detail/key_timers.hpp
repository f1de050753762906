#pragma once

#include <array>

#include "weir/detail/instance_state.hpp"

namespace weir::detail {

/// The timers of a keyed function: for each key, a set of times in each domain.
template <class K>
class KeyTimers {
public:
  explicit KeyTimers(InstanceState& state)
      : keys_{state.table<K, Timers>("timers").space()},
        pages_{&state.pages<K, Times>("timers", "event pages"), &state.pages<K, Times>("timers", "processing pages")},
        queues_{&state.timers<K>("event timers"), &state.timers<K>("processing timers")} {}

  void set(KeyRef<K> key, Timer timer) {
    Timers& timers = keys_[key];
    const Millis time = millis(timer.time);
    List times = times_of(timers, key, timer.domain);
    const std::size_t place = place_of(times, time);
    if (place == times.size() || times[place] != time) times.insert(place, Millis{time});
    timers[index_of(timer.domain)].first.set(queue(timer.domain), key, time);
  }

  void cancel(KeyRef<K> key, Timer timer) {
    Timers* timers = keys_.edit(key);
    if (timers == nullptr) return;
    erase(times_of(*timers, key, timer.domain), millis(timer.time));
    // An entry with an alarm pending stays, so that setting the next timer need not queue another.
    forget_if_blank(*timers, key);
  }

  /// Calls `fire(KeyRef, Timer)` for the timers up to `until`, earliest first. Returns whether it got through all.
  template <class GoOn, class Fire>
  bool drain(TimeDomain domain, Millis until, std::size_t limit, GoOn go_on, Fire fire) {
    return queue(domain).drain(
        until, limit, [&](Tag tag) { keys_.prefetch(tag); }, go_on,
        [&](Millis time, KeyRef<K> key) {
          Timers* timers = keys_.edit(key);
          if (timers == nullptr) return;
          Alarm& alarm = (*timers)[index_of(domain)].first;
          if (!alarm.rings(time)) return;
          const List times = times_of(*timers, key, domain);
          const bool due = erase(times, time);
          if (!times.empty()) alarm.set(queue(domain), key, times[0]);
          forget_if_blank(*timers, key);
          if (due) fire(key, Timer{timestamp(time), domain});
        });
  }

  TimerQueue<K>& queue(TimeDomain domain) { return *queues_[index_of(domain)]; }

private:
  struct Times : NothingDue {
    using Item = Millis;
    using Tail = ShortList<Millis, 1>;
    using Order = Millis;
    static Millis order_of(Millis time) { return time; }
  };
  using List = PagedList<K, Times>;
  using Timers = std::array<std::pair<Alarm, typename List::Slot>, 2>;

  List times_of(Timers& timers, KeyRef<K> key, TimeDomain domain) {
    return {timers[index_of(domain)].second, *pages_[index_of(domain)], key};
  }

  static std::size_t place_of(const List& times, Millis time) {
    return times.partition_point([time](Millis other) { return other < time; });
  }

  /// Returns whether it was there.
  static bool erase(List times, Millis time) {
    const std::size_t place = place_of(times, time);
    if (place == times.size() || times[place] != time) return false;
    times.erase(place, place + 1);
    return true;
  }

  void forget_if_blank(const Timers& timers, KeyRef<K> key) {
    if (!timers[0].first.at && !timers[1].first.at) keys_.erase(key);
  }

  Space<K, Timers>& keys_;
  std::array<Pages<K, Times>*, 2> pages_;
  std::array<TimerQueue<K>*, 2> queues_;
};

}  // namespace weir::detail
