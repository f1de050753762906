#pragma once

#include "formats/src/dynamic_formats.hpp"
#include "host.hpp"
#include "weir/windows.hpp"

namespace weir::detail::python {

/// One of Weir's triggers, or a user's own, chosen at run time.
class AnyTrigger {
public:
  /// Only the chosen trigger's part is used.
  struct State {
    TimeTrigger::State of_time;
    CountTrigger::State of_count = 0;
    Dynamic own;
    WEIR_FIELDS(State, of_time, of_count, own)
  };
  using Context = TriggerContext<State>;

  /// From a weir._triggers.TriggerSpec.
  AnyTrigger(Host host, nb::handle spec);

  TriggerAction on_record(const DynamicRow& row, Context& context) const;
  TriggerAction on_timer(Timer timer, Context& context) const;
  void on_merge(const State& other, Context& context) const;
  bool calls_python() const { return static_cast<bool>(own_); }

private:
  /// Calls one of the methods of the user's trigger. `argument` needs the GIL.
  TriggerAction ask_own(const char* method, FunctionRef<nb::object()> argument, Context& context) const;
  template <class Ask>
  TriggerAction ask_built_in(Context& context, Ask ask) const;

  Host host_;
  TimeTrigger time_;
  std::optional<CountTrigger> count_;
  Object own_;
  bool purges_ = false;
};

}  // namespace weir::detail::python
