#include "weir/windows.hpp"

namespace weir::detail {

// A record may still arrive during the clock's last millisecond of a window, so the clock must pass it.
Timestamp TimeTrigger::end_of(Window window) const {
  return end_domain == TimeDomain::event ? window.last() : window.end;
}

void TimeTrigger::set_tick(Millis time, TriggerContext<State>& context) const {
  if (tick_domain == end_domain) time = std::min(time, millis(end_of(context.window())));
  context.state() = time;
  context.set_timer(timestamp(time), tick_domain);
}

TriggerAction TimeTrigger::on_any_record(TriggerContext<State>& context) const {
  if (end_domain == TimeDomain::event && context.window().last() <= context.watermark()) return TriggerAction::fire;
  context.set_timer(end_of(context.window()), end_domain);
  if (interval > 0 && !context.state()) {
    // Flink's arithmetic: the remainder truncates towards zero, and ticks ignore the window's offset.
    const Millis time = millis(tick_domain == TimeDomain::event ? context.time() : context.now());
    set_tick(saturating_add(time - time % interval, interval), context);
  }
  return TriggerAction::wait;
}

TriggerAction TimeTrigger::on_timer(Timer timer, TriggerContext<State>& context) const {
  if (timer.domain == end_domain && timer.time == end_of(context.window())) {
    if (const auto tick = context.state(); tick && tick_domain != end_domain)
      context.cancel_timer(timestamp(*tick), tick_domain);
    return TriggerAction::fire;
  }
  if (timer.domain != tick_domain || context.state() != millis(timer.time)) return TriggerAction::wait;
  const Millis time = millis(tick_domain == TimeDomain::event ? timer.time : context.now());
  // At the end of input a global window would tick for ever.
  if (context.watermark() == Timestamp::max() && context.window().end == Timestamp::max()) return TriggerAction::wait;
  set_tick(saturating_add(tick_domain == TimeDomain::event ? time : time - time % interval, interval), context);
  return TriggerAction::fire;
}

void TimeTrigger::on_merge(const State& other, TriggerContext<State>& context) const {
  auto& tick = context.state();
  if (!other || (tick && *tick <= *other)) return;
  if (tick) context.cancel_timer(timestamp(*tick), tick_domain);
  tick = other;
  context.set_timer(timestamp(*other), tick_domain);
}

TriggerAction CountTrigger::on_any_record(TriggerContext<State>& context) const {
  ++context.state();
  if (context.state() < count) return TriggerAction::wait;
  context.state() = 0;
  return action;
}

TriggerAction CountTrigger::on_timer(Timer, TriggerContext<State>&) { return TriggerAction::wait; }
void CountTrigger::on_merge(State other, TriggerContext<State>& context) { context.state() += other; }

TriggerAction with_purge(TriggerAction action) {
  return action == TriggerAction::fire ? TriggerAction::fire_and_purge : action;
}

}  // namespace weir::detail
