// Which changed jobs may take over the records that an unaligned checkpoint holds in flight.
#include "actors/src/plan.hpp"

#include "actors/src/wiring.hpp"
#include "support.hpp"

namespace plan_test {

using namespace weir::detail;

/// With records in flight to every operator that has an input.
Manifest unaligned_checkpoint_of(const weir::Job& job) {
  const Graph& graph = *Access::graph(job);
  const auto names = check_and_name(graph);
  Manifest manifest;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const Vertex& vertex = graph.vertices[index];
    manifest.operators.push_back({.name = names[index],
                                  .signature = vertex.signature,
                                  .wiring = wiring_of(graph, names, index),
                                  .instances = {{.unaligned = !vertex.inputs.empty()}},
                                  .owner = vertex.owner,
                                  .input_shapes = input_shapes_of(graph, index)});
  }
  return manifest;
}

void restore(const weir::Job& job, const weir::Job& former) {
  const Plan plan{*Access::graph(job), resolve({}), unaligned_checkpoint_of(former)};
}

weir::Job writing_to(const Lines& folders, const std::string& first_name = "") {
  weir::Job job{"sinks"};
  const auto numbers = job.read(weir::records(std::vector<Int>{1}));
  for (const auto& folder : folders) {
    const auto sink = numbers.write(weir::directory(folder));
    if (folder == "/a" && !first_name.empty()) sink.name(first_name);
  }
  return job;
}

weir::Job mapping(int times) {
  weir::Job job{"maps"};
  weir::Stream<Int> numbers = job.read(weir::records(std::vector<Int>{1}));
  for (int i = 0; i < times; ++i) numbers = numbers.map([](Int number) { return number + 1; });
  numbers.write(weir::print());
  return job;
}

TEST_CASE("records in flight never go to an unnamed operator that has taken another's name") {
  CHECK_FAILS_WITH(restore(writing_to({"/b", "/a"}), writing_to({"/a"})), "Give .name(\"sink\")");
  CHECK_FAILS_WITH(restore(writing_to({"/b", "/a"}), writing_to({"/a", "/b"})), "Give .name(\"sink\")");
  CHECK_FAILS_WITH(restore(mapping(3), mapping(2)), "Give .name(\"map\")");
  CHECK_NOTHROW(restore(writing_to({"/b", "/a"}, "sink"), writing_to({"/a"})));
  CHECK_NOTHROW(restore(writing_to({"/b"}), writing_to({"/a"})));
}

TEST_CASE("a sink with records in flight may gain inputs after its old ones") {
  const auto merging = [](int sources) {
    weir::Job job{"sources"};
    weir::Stream<Int> all = job.read(weir::records(std::vector<Int>{1}));
    for (int i = 1; i < sources; ++i) all = all.union_with(job.read(weir::records(std::vector<Int>{1})));
    all.write(weir::print());
    return job;
  };
  CHECK_NOTHROW(restore(merging(2), merging(1)));
  CHECK_FAILS_WITH(restore(merging(1), merging(2)), "the inputs of \"sink\"");
}

TEST_CASE("a window with records in flight may come to be pre-aggregated") {
  weir::Job job{"sums"};
  keyed(job.read(weir::records(std::vector<Event>{{}}), weir::event_time(&Event::time)))
      .window(weir::tumbling(1s))
      .aggregate(weir::sum(&Event::value))
      .write(weir::directory("/a"));
  Graph& graph = *Access::graph(job);
  auto combining = std::exchange(graph.vertices[1].combining, nullptr);
  REQUIRE(combining != nullptr);
  const Manifest saved = unaligned_checkpoint_of(job);
  graph.vertices[1].combining = combining;
  CHECK(Plan{graph, resolve({}), saved}.stages()[1].same_layout);
}

TEST_CASE("stateless steps are fused with what feeds them, unless threads would be left without work") {
  weir::Job job{"steps"};
  const auto same = [](Int number) { return number; };
  job.read(weir::generate(10, same)).map(same).map(same).rebalance().map(same).write(weir::directory("/a"));
  const Manifest fresh;
  const Plan plan{*Access::graph(job), resolve({.parallelism = 2}), fresh};
  const auto second_instance = [&](std::size_t stage) { return plan.stages()[stage].first + 1; };
  CHECK(plan.fused_with(second_instance(1), 2) == second_instance(0));
  CHECK(plan.fused_with(second_instance(2), 2) == second_instance(1));
  CHECK(!plan.fused_with(second_instance(2), 3));
  CHECK(!plan.fused_with(second_instance(3), 2));
}

}  // namespace plan_test
