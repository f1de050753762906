#include "any_trigger.hpp"

#include "module.hpp"
#include "values.hpp"

namespace weir::detail::python {

AnyTrigger::AnyTrigger(Host host, nb::handle spec) : host_{std::move(host)} {
  const Attributes given{spec};
  given.read("end_domain", time_.end_domain).read("tick_domain", time_.tick_domain).read("interval", time_.interval);
  given.read("own", own_).read("purges", purges_);
  if (const auto count = given.get<std::int64_t>("records"); count > 0) count_ = every_records(count);
}

template <class Ask>
TriggerAction AnyTrigger::ask_built_in(Context& context, Ask ask) const {
  auto of_count = TriggerAccess::with_state(context, context.state().of_count);
  auto of_time = TriggerAccess::with_state(context, context.state().of_time);
  const TriggerAction action = count_ ? ask(*count_, of_count) : ask(time_, of_time);
  return purges_ ? with_purge(action) : action;
}

TriggerAction AnyTrigger::ask_own(const char* method, FunctionRef<nb::object()> argument, Context& context) const {
  const TriggerAction action = host_.run([&] {
    const nb::object now = TriggerAccess::may_use_clock(context) ? to_datetime(millis(context.now())) : nb::none();
    const nb::object answer =
        own_(nb::str{method}, argument(), host_.unpack(context.state().own),
             to_datetime(millis(context.window().start)), to_datetime(millis(context.window().end)),
             to_datetime(millis(context.time())), to_datetime(millis(context.watermark())), now);
    context.state().own = host_.pack(answer[1]);
    for (const nb::handle change : answer[2]) {
      const Timestamp time = timestamp(nb::cast<Millis>(change[1]));
      const auto domain = static_cast<TimeDomain>(nb::cast<int>(change[2]));
      if (nb::cast<bool>(change[0])) context.set_timer(time, domain);
      else context.cancel_timer(time, domain);
    }
    return static_cast<TriggerAction>(nb::cast<int>(answer[0]));
  });
  return purges_ ? with_purge(action) : action;
}

TriggerAction AnyTrigger::on_record(const DynamicRow& row, Context& context) const {
  if (own_)
    return ask_own(
        "on_record", [&] { return host_.unpack(row.record); }, context);
  return ask_built_in(context, [&](const auto& trigger, auto& inner) { return trigger.on_record(row, inner); });
}

TriggerAction AnyTrigger::on_timer(Timer timer, Context& context) const {
  const auto as_tuple = [&]() -> nb::object {
    return nb::make_tuple(to_datetime(millis(timer.time)), index_of(timer.domain));
  };
  if (own_) return ask_own("on_timer", as_tuple, context);
  return ask_built_in(context, [&](const auto& trigger, auto& inner) { return trigger.on_timer(timer, inner); });
}

void AnyTrigger::on_merge(const State& other, Context& context) const {
  auto of_count = TriggerAccess::with_state(context, context.state().of_count);
  auto of_time = TriggerAccess::with_state(context, context.state().of_time);
  if (own_)
    ask_own(
        "on_merge", [&] { return host_.unpack(other.own); }, context);
  else if (count_) CountTrigger::on_merge(other.of_count, of_count);
  else time_.on_merge(other.of_time, of_time);
}

}  // namespace weir::detail::python
