#pragma once

#include <array>
#include <optional>
#include <vector>

#include "weir/time.hpp"

namespace weir {

struct Window;
enum class TriggerAction : std::uint8_t;
template <class State>
class TriggerContext;

namespace detail {

/// A window's timers in each time domain, sorted.
using WindowTimers = std::array<std::vector<Millis>, 2>;

/// For a trigger that passes its calls on to another.
struct TriggerAccess {
  template <class Context>
  static bool may_use_clock(const Context& context) {
    return !context.context_.repeatable;
  }

  template <class State, class Inner>
  static TriggerContext<Inner> with_state(const TriggerContext<State>& outer, Inner& state) {
    return {outer.context_, outer.window_, outer.time_, state, outer.timers_};
  }
};

/// Fires at the window's end and, with an interval, on the way there.
struct TimeTrigger {
  /// The next early firing.
  using State = std::optional<Millis>;
  TimeDomain end_domain = TimeDomain::event;
  TimeDomain tick_domain = TimeDomain::event;
  Millis interval = 0;

  template <class T>
  TriggerAction on_record(const T&, TriggerContext<State>& context) const {
    return on_any_record(context);
  }
  TriggerAction on_timer(Timer timer, TriggerContext<State>& context) const;
  void on_merge(const State& other, TriggerContext<State>& context) const;

private:
  TriggerAction on_any_record(TriggerContext<State>& context) const;
  Timestamp end_of(Window window) const;
  void set_tick(Millis time, TriggerContext<State>& context) const;
};

struct CountTrigger {
  /// The records since it last fired.
  using State = std::int64_t;
  std::int64_t count;
  TriggerAction action;

  template <class T>
  TriggerAction on_record(const T&, TriggerContext<State>& context) const {
    return on_any_record(context);
  }
  static TriggerAction on_timer(Timer timer, TriggerContext<State>& context);
  static void on_merge(State other, TriggerContext<State>& context);

private:
  TriggerAction on_any_record(TriggerContext<State>& context) const;
};

/// Turns `fire` into `fire_and_purge`.
TriggerAction with_purge(TriggerAction action);

template <class Inner>
struct PurgingTrigger : Inner {
  using Context = TriggerContext<typename Inner::State>;

  template <class T>
  TriggerAction on_record(const T& record, Context& context) const {
    return with_purge(Inner::on_record(record, context));
  }
  TriggerAction on_timer(Timer timer, Context& context) const { return with_purge(Inner::on_timer(timer, context)); }
};

}  // namespace detail
}  // namespace weir
