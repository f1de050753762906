#pragma once

#include <weir/harness.hpp>

// The conformance suite's format, which README.md beside this file describes.
namespace conformance {

template <class T>
using Maybe = std::optional<T>;
using Int = std::int64_t;

struct Spec {
  std::string op;
  Maybe<std::string> window, trigger, generator;
  Maybe<Int> size, slide, offset, gap, count, interval, lateness, bound, repeat, step, cancel, lower, upper, inputs;
  Maybe<bool> purging, late_output, lower_inclusive, upper_inclusive;
};
WEIR_RECORD(Spec, op, window, trigger, generator, size, slide, offset, gap, count, interval, lateness, bound, repeat,
            step, cancel, lower, upper, inputs, purging, late_output, lower_inclusive, upper_inclusive);

struct Case {
  std::string name;
  Spec spec;
  /// Each event's fields. One is named "do", which a struct's field cannot be.
  std::vector<std::map<std::string, std::string>> input;
};
WEIR_RECORD(Case, name, spec, input);

struct Record {
  std::string key;
  Int value = 0;
  Int ts = 0;
  bool cancels = false;
};
WEIR_RECORD(Record, key, value, ts, cancels);

/// One output, without the fields that say when it arrived.
using Fields = std::map<std::string, weir::Json>;

template <class T>
weir::Json json(const T& value) {
  return {weir::to_json(value)};
}
inline weir::Json json(weir::Timestamp time) { return json(time.time_since_epoch().count()); }
inline Fields output(const std::string& kind, const std::string& key) {
  return {{"kind", json(kind)}, {"key", json(key)}};
}

inline weir::Duration millis(Maybe<Int> length) { return weir::Duration{length.value_or(0)}; }

/// The streams whose records a case reports.
struct Outputs {
  weir::Stream<Fields> results;
  std::vector<weir::Stream<Record>> late;
};

using Input = weir::Stream<Record>;

Outputs windows(const Input& input, const Spec& spec);
Outputs triggered_windows(const Input& input, const Spec& spec);
Outputs timers(const Input& input, const Spec& spec);
Outputs joins(const Input& left, const Input& right, const Spec& spec);

/// Ends a windowed stream in count, sum, min and max.
Outputs summarise(const auto& windowed, const Spec& spec) {
  const auto statistics =
      weir::all_of(weir::count(), weir::sum(&Record::value), weir::min(&Record::value), weir::max(&Record::value));
  const auto results = windowed.allow_lateness(millis(spec.lateness))
                           .template process<Fields>(statistics, [](const std::tuple<Int, Int, Int, Int>& totals,
                                                                    weir::WindowContext<std::string, Fields>& context) {
                             const auto [count, sum, min, max] = totals;
                             auto fields = output("window", context.key());
                             fields.merge(Fields{{"count", json(count)},
                                                 {"sum", json(sum)},
                                                 {"min", json(min)},
                                                 {"max", json(max)},
                                                 {"wm", json(context.watermark())}});
                             if (const auto window = context.window(); window.end != weir::Timestamp::max())
                               fields.merge(Fields{{"start", json(window.start)}, {"end", json(window.end)}});
                             context.emit(fields);
                           });
  return {results, {results.late()}};
}

/// Calls `use` with the kind of time window that the spec names.
Outputs with_window(const Spec& spec, auto use) {
  if (spec.window == "tumbling") return use(weir::tumbling(millis(spec.size)).offset(millis(spec.offset)));
  if (spec.window == "sliding")
    return use(weir::sliding(millis(spec.size), millis(spec.slide)).offset(millis(spec.offset)));
  if (spec.window == "session") return use(weir::session(millis(spec.gap)));
  throw weir::Error{"unknown window " + spec.window.value_or("")};
}

inline auto value_as_gap() {
  return weir::session(+[](const Record& record) { return weir::Duration{record.value}; });
}

}  // namespace conformance
