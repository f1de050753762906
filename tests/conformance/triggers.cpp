#include "cases.hpp"

namespace conformance {

Outputs triggered_windows(const Input& input, const Spec& spec) {
  const auto with_trigger = [&](auto trigger) {
    const auto use = [&](auto kind) {
      return summarise(input.key_by(&Record::key).window(kind).trigger(trigger), spec);
    };
    if (spec.window == "global") return use(weir::global_window());
    return spec.window == "dynamic_session" ? use(value_as_gap()) : with_window(spec, use);
  };
  const auto maybe_purging = [&](auto trigger) {
    return spec.purging == true ? with_trigger(weir::purging(trigger)) : with_trigger(trigger);
  };
  if (spec.trigger == "count") return maybe_purging(weir::every_records(spec.count.value()));
  return maybe_purging(spec.trigger == "continuous" ? weir::continuously(millis(spec.interval)) : weir::at_end());
}

}  // namespace conformance
