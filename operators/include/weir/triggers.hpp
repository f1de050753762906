#pragma once

#include <array>

#include "weir/detail/window.hpp"

// A trigger decides when a window fires. It is a copyable object with
//
//   using State = ...;                                                // Encodable; one per window
//   TriggerAction on_record(const Record&, TriggerContext<State>&) const;
//   TriggerAction on_timer(Timer, TriggerContext<State>&) const;
//   void on_merge(const State& other, TriggerContext<State>&) const;  // sessions only
//
// When sessions merge, their timers go, and the new window starts from State{} and is shown each old state.
namespace weir {

/// A trigger's answer. To purge is to empty the window.
enum class TriggerAction : std::uint8_t { wait, fire, purge, fire_and_purge };

namespace detail {

/// A window's timers in each time domain, sorted.
using WindowTimers = std::array<std::vector<Millis>, 2>;

}  // namespace detail

/// One window, as its trigger sees it. Valid during one call.
template <class State>
class TriggerContext {
public:
  TriggerContext(const detail::OperatorContext& context, Window window, detail::Millis time, State& state,
                 detail::WindowTimers& timers)
      : context_{context}, window_{window}, time_{time}, state_{state}, timers_{timers} {}

  State& state() const { return state_; }
  Window window() const { return window_; }
  /// The time of the record or timer.
  Timestamp time() const { return detail::timestamp(time_); }
  Timestamp watermark() const { return detail::timestamp(context_.watermark); }
  Timestamp now() const { return detail::timestamp(context_.clock.wall()); }

  /// Timers are a set, and go with their window.
  void set_timer(Timestamp time, TimeDomain domain = TimeDomain::event) const {
    auto& times = timers_[static_cast<std::size_t>(domain)];
    const auto place = std::lower_bound(times.begin(), times.end(), detail::millis(time));
    if (place == times.end() || *place != detail::millis(time)) times.insert(place, detail::millis(time));
  }

  void cancel_timer(Timestamp time, TimeDomain domain = TimeDomain::event) const {
    std::erase(timers_[static_cast<std::size_t>(domain)], detail::millis(time));
  }

private:
  const detail::OperatorContext& context_;
  Window window_;
  detail::Millis time_;
  State& state_;
  detail::WindowTimers& timers_;
};

namespace detail {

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
  using State = std::int64_t;
  std::int64_t count;
  TriggerAction action = TriggerAction::fire;

  template <class T>
  TriggerAction on_record(const T&, TriggerContext<State>& context) const {
    if (++context.state() < count) return TriggerAction::wait;
    context.state() = 0;
    return action;
  }
  static TriggerAction on_timer(Timer, TriggerContext<State>&) { return TriggerAction::wait; }
  static void on_merge(State other, TriggerContext<State>& context) { context.state() += other; }
};

template <class Inner>
struct PurgingTrigger : Inner {
  using Context = TriggerContext<typename Inner::State>;

  template <class T>
  TriggerAction on_record(const T& record, Context& context) const {
    return purge(Inner::on_record(record, context));
  }
  TriggerAction on_timer(Timer timer, Context& context) const { return purge(Inner::on_timer(timer, context)); }

private:
  static TriggerAction purge(TriggerAction action) {
    return action == TriggerAction::fire ? TriggerAction::fire_and_purge : action;
  }
};

}  // namespace detail

/// Fires when the watermark, or the clock, reaches the window's end, and for each record after that. The default.
inline detail::TimeTrigger at_end(TimeDomain domain = TimeDomain::event) { return {domain}; }

/// Fires at the end in event time, and also early, at each multiple of `interval` in `domain`.
inline detail::TimeTrigger continuously(Duration interval, TimeDomain domain = TimeDomain::event) {
  if (interval <= Duration::zero()) throw UsageError{"a continuous trigger's interval must be longer than zero."};
  return {TimeDomain::event, domain, interval.count()};
}

/// Fires on every `count`th record, and not at the window's end.
inline detail::CountTrigger every_records(std::int64_t count) {
  if (count <= 0) throw UsageError{"a count trigger's count must be at least 1."};
  return {count};
}

/// Empties the window each time that `trigger` fires it.
template <class Trigger>
detail::PurgingTrigger<Trigger> purging(Trigger trigger) {
  return {std::move(trigger)};
}

}  // namespace weir
