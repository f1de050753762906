#include <fstream>
#include <iostream>

#include "cases.hpp"

namespace conformance {
namespace {

using Event = std::map<std::string, std::string>;

struct Result {
  std::string name;
  std::vector<Fields> output;
};
WEIR_RECORD(Result, name, output);

Int number(const Event& event, const std::string& field) {
  return event.contains(field) ? std::stoll(event.at(field)) : 0;
}

void give(const weir::TestInput<Record>& input, const Event& event) {
  const auto& kind = event.at("t");
  const weir::Duration time{number(event, "ts")};
  if (kind == "rec")
    input.push(
        {event.at("key"), number(event, "value"), time.count(), event.contains("do") && event.at("do") == "delete"},
        time);
  else if (kind == "wm") input.watermark(time);
  else input.set_idle(kind == "idle");
}

Outputs compose(const std::vector<weir::TestInput<Record>>& inputs, const Spec& spec) {
  Input first = inputs[0];
  if (spec.op == "valve") {
    for (std::size_t i = 1; i < inputs.size(); ++i) first = first.union_with(inputs[i]);
    return {first.map([](const Record&) { return Fields{}; })};
  }
  if (inputs.size() == 2) return joins(first, inputs[1], spec);
  if (spec.op == "timers") return timers(first, spec);
  if (spec.op != "window" && spec.op != "count_window") throw weir::Error{"unknown op " + spec.op};
  return windows(spec.generator ? first.assign_time(weir::event_time(&Record::ts).disorder(millis(spec.bound))) : first,
                 spec);
}

Result run(Case test, weir::HarnessMode mode) {
  const Spec& spec = test.spec;
  const bool valve = spec.op == "valve";
  weir::Harness harness{mode};
  std::vector<weir::TestInput<Record>> inputs;
  for (Int i = 0; i < spec.inputs.value_or(spec.op.ends_with("join") || spec.op == "cogroup" ? 2 : 1); ++i) {
    inputs.push_back(harness.input<Record>());
    test.input.push_back({{"t", "wm"}, {"in", std::to_string(i)}, {"ts", std::to_string(INT64_MAX)}});
  }
  const auto streams = compose(inputs, spec);
  const auto results = harness.output(streams.results);
  std::vector<weir::TestOutput<Record>> late;
  for (std::size_t i = 0; spec.late_output == true && i < streams.late.size(); ++i)
    late.push_back(harness.output(streams.late[i]));

  Result result{test.name};
  auto seen = weir::Timestamp::min();
  std::size_t watermarks = 0;
  std::size_t changes = 0;
  for (std::size_t at = 0; at < test.input.size(); ++at) {
    give(inputs.at(static_cast<std::size_t>(number(test.input[at], "in"))), test.input[at]);
    const auto note = [&](const std::string& kind) -> Fields& {
      auto& fields = result.output.emplace_back(Fields{{"kind", json(kind)}, {"seen", json(seen)}});
      if (valve) fields["at"] = json(at);
      return fields;
    };
    for (; (valve || spec.generator) && watermarks < results.watermarks().size();
         seen = results.watermarks()[watermarks++])
      note("wm")["ts"] = json(results.watermarks()[watermarks]);
    for (; changes < results.idle_changes().size(); ++changes)
      note(results.idle_changes()[changes] ? "idle" : "active");
  }

  const auto add = [&](Fields fields, const auto& observed) {
    fields.merge(Fields{{"ts", json(observed.time)}, {"seen", json(observed.watermark)}});
    result.output.push_back(std::move(fields));
  };
  for (const auto& observed : results.observed()) add(observed.value, observed);
  for (std::size_t side = 0; side < late.size(); ++side) {
    for (const auto& observed : late[side].observed()) {
      auto fields = output("late", observed.value.key);
      fields["value"] = json(observed.value.value);
      if (late.size() > 1) fields["in"] = json(side);
      add(fields, observed);
    }
  }
  return result;
}

}  // namespace
}  // namespace conformance

int main(int argc, char** argv) {
  std::string path;
  weir::HarnessMode mode;
  return weir::CommandLine{"weir_conformance",
                           "Runs event-time cases on Weir's operators, and prints each one's output."}
      .required("cases", &path, "A file of cases, one per line")
      .option("--restore", &mode.restore_after_each_input, "Checkpoint, crash and restore after every event")
      .option("--cramped", &mode.cramped, "Leave room for one output, and evict all state after each step")
      .run_tool(argc, argv, [&] {
        std::ifstream file{path};
        if (!file) throw weir::Error{path + ": cannot open"};
        for (std::string line; std::getline(file, line);) {
          if (line.find_first_not_of(" \r") == std::string::npos) continue;
          const auto test = weir::from_json<conformance::Case>(line);
          try {
            std::cout << weir::to_json(conformance::run(test, mode)) << '\n';
          } catch (const weir::Error& error) {
            throw weir::Error{test.name + ": " + error.what()};
          }
        }
      });
}
