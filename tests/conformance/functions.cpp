#include "cases.hpp"

namespace conformance {
namespace {

struct TimerScript {
  using Context = weir::KeyedContext<std::string, Fields>;

  Spec spec;
  weir::ValueState<std::pair<Int, Int>> counters{};

  void open(weir::KeyedSetup<std::string>& setup) { counters = setup.value_state<std::pair<Int, Int>>("counters"); }

  void on_record(const Record& record, Context& context) const {
    ++counters.edit(context).first;
    const weir::Timestamp time{millis(record.value)};
    if (record.cancels) context.cancel_timer(time);
    else context.set_timer(time);
    auto fields = output("record", record.key);
    fields["wm"] = json(context.watermark());
    context.emit(fields);
  }

  void on_timer(weir::Timer timer, Context& context) const {
    auto& [records, fired] = counters.edit(context);
    auto fields = output("timer", context.key());
    fields.merge(Fields{{"records", json(records)}, {"fired", json(++fired)}, {"wm", json(context.watermark())}});
    context.emit(fields);
    if (spec.cancel) context.cancel_timer(timer.time + millis(spec.cancel));
    if (fired <= spec.repeat) context.set_timer(timer.time + millis(spec.step));
  }
};

Fields pair_of(const Record& left, const Record& right) {
  auto fields = output("pair", left.key);
  fields.merge(Fields{{"left", json(left.value)},
                      {"left_ts", json(left.ts)},
                      {"right", json(right.value)},
                      {"right_ts", json(right.ts)}});
  return fields;
}

void count_sides(const std::vector<Record>& lefts, const std::vector<Record>& rights,
                 weir::WindowContext<std::string, Fields>& context) {
  auto fields = output("cogroup", context.key());
  for (const auto& [name, records] : {std::pair{std::string{"left"}, &lefts}, {"right", &rights}}) {
    Int sum = 0;
    for (const auto& record : *records) sum += record.value;
    fields.merge(Fields{{name + "_count", json(records->size())}, {name + "_sum", json(sum)}});
  }
  context.emit(fields);
}

}  // namespace

Outputs timers(const Input& input, const Spec& spec) {
  return {input.key_by(&Record::key).process<Fields>(TimerScript{spec})};
}

Outputs joins(const Input& left_input, const Input& right_input, const Spec& spec) {
  const auto left = left_input.key_by(&Record::key);
  const auto right = right_input.key_by(&Record::key);
  if (spec.op == "interval_join") {
    auto interval = weir::between(millis(spec.lower), millis(spec.upper));
    if (spec.lower_inclusive == false) interval = interval.exclude_lower();
    if (spec.upper_inclusive == false) interval = interval.exclude_upper();
    const auto pairs = left.interval_join(right, interval, pair_of);
    return {pairs, {pairs.late_left(), pairs.late_right()}};
  }
  return with_window(spec, [&](auto kind) -> Outputs {
    const auto windowed = left.connect(right).window(kind).allow_lateness(millis(spec.lateness));
    if (spec.op == "cogroup") return {windowed.template cogroup<Fields>(count_sides)};
    return {windowed.join(pair_of)};
  });
}

}  // namespace conformance
