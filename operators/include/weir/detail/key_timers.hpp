#pragma once

#include <array>
#include <set>

#include "weir/detail/instance_state.hpp"

namespace weir::detail {

/// The timers of a keyed function: for each key, a set of times in each domain.
template <class K>
class KeyTimers {
public:
  explicit KeyTimers(InstanceState& state)
      : keys_{state.table<K, Timers>("timers").space()},
        queues_{&state.timers<K>("event timers"), &state.timers<K>("processing timers")} {}

  void set(KeyRef<K> key, Timer timer) {
    auto& [alarm, times] = keys_[key][index_of(timer.domain)];
    times.insert(millis(timer.time));
    alarm.set(queue(timer.domain), key, millis(timer.time));
  }

  void cancel(KeyRef<K> key, Timer timer) {
    Timers* timers = keys_.edit(key);
    if (timers == nullptr) return;
    (*timers)[index_of(timer.domain)].second.erase(millis(timer.time));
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
          auto& [alarm, times] = (*timers)[index_of(domain)];
          if (!alarm.rings(time)) return;
          const bool due = times.erase(time) > 0;
          if (!times.empty()) alarm.set(queue(domain), key, *times.begin());
          forget_if_blank(*timers, key);
          if (due) fire(key, Timer{timestamp(time), domain});
        });
  }

  TimerQueue<K>& queue(TimeDomain domain) { return *queues_[index_of(domain)]; }

private:
  using Timers = std::array<std::pair<Alarm, std::set<Millis>>, 2>;

  void forget_if_blank(const Timers& timers, KeyRef<K> key) {
    if (!timers[0].first.at && !timers[1].first.at) keys_.erase(key);
  }

  Space<K, Timers>& keys_;
  std::array<TimerQueue<K>*, 2> queues_;
};

}  // namespace weir::detail
