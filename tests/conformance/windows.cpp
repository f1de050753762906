#include "cases.hpp"

namespace conformance {

Outputs windows(const Input& input, const Spec& spec) {
  const auto keyed = input.key_by(&Record::key);
  const auto use = [&](auto kind) { return summarise(keyed.window(kind), spec); };
  if (spec.op == "count_window") return use(weir::count_window(spec.size.value(), spec.slide));
  if (spec.trigger != "event_time" || spec.purging == true) return triggered_windows(input, spec);
  return spec.window == "dynamic_session" ? use(value_as_gap()) : with_window(spec, use);
}

}  // namespace conformance
