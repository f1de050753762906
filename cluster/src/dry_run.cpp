#include "dry_run.hpp"

#include <fmt/format.h>

#include "actors/src/saved_order.hpp"
#include "state/src/state_file.hpp"

namespace weir::detail {
namespace {

void add_fates(std::vector<std::string>& lines, const Plan::Stage& stage, const InstanceState& state) {
  const auto add = [&](const std::string& name, const char* fate) {
    lines.push_back(printable(fmt::format("{}/{}: {}", stage.name, name, fate)));
  };
  InstanceSnapshot declared;
  state.describe(declared);
  const InstanceSnapshot none;
  const InstanceSnapshot& saved = stage.saved != nullptr ? stage.saved->instances.front() : none;
  for (const TableShape& table : saved.tables) {
    if (table.part_of.empty() && !state.restores(table_id(table.name))) add(table.name, "dropped");
  }
  for (const TableShape& table : declared.tables) {
    const auto id = table_id(table.name);
    if (!table.part_of.empty() || !state.restores(id)) continue;
    add(table.name, !state.has_saved(table.name)        ? "starts empty"
                    : state.migration_of(id) != nullptr ? "converted"
                                                        : "kept");
  }
  for (const SavedList& list : saved.lists) {
    if (!list.items.empty() && std::ranges::count(declared.lists, list.name, &SavedList::name) == 0)
      add(list.name, "dropped");
  }
  for (const SavedList& list : declared.lists) {
    const auto former = std::ranges::find(saved.lists, list.name, &SavedList::name);
    // A sink that has committed all its output has nothing saved, and loses nothing.
    const bool is_output = list.name == prepared_list_name || list.name == unfinished_output_list_name;
    if (list.name == order_list_name || (is_output && former == saved.lists.end())) continue;
    add(list.name, former == saved.lists.end() ? "starts empty" : former->shape != list.shape ? "converted" : "kept");
  }
}

void rehearse_stage(std::vector<std::string>& lines, const Plan& plan, std::size_t index, const Options& options,
                    const Environment& environment, StoreProvider& stores) {
  const Vertex& vertex = plan.graph().vertices[index];
  const Plan::Stage& stage = plan.stages()[index];
  if (vertex.source) {
    for (const SavedSplit& split : stage.splits) {
      const auto fate =
          split.position.empty() ? "is read from its start" : fmt::format("goes on after {} records", split.records);
      lines.push_back(printable(fmt::format("{}: split {} {}", stage.name, split.name, fate)));
    }
    return;
  }
  const auto store = stores.make_store();
  InstanceState state{stage.name, 0, stage.parallelism, stage.saved, *store, options.allow_dropped_state};
  ActorMetrics metrics;
  const std::atomic<bool> cancelled{false};
  OperatorContext context{.name = stage.name,
                          .parallelism = stage.parallelism,
                          .state = state,
                          .metrics = metrics,
                          .clock = *environment.clock,
                          .files = environment.files,
                          .cancelled = cancelled,
                          .wake = [] {},
                          .publish_metrics = [] {},
                          .repeatable = options.repeatable};
  for (const PortSpec& port : vertex.ports) context.ports.push_back({port.name, port.type.make_batch()});
  try {
    const auto op = vertex.make(context);
    state.list<SavedOrder>(order_list_name, Redistribution::all);
    state.check_all_claimed();
    add_fates(lines, stage, state);
  } catch (const std::exception& error) {
    throw Error{"in " + quote(stage.name) + ": " + error.what()};
  }
}

}  // namespace

std::vector<std::string> rehearse_start(const Graph& graph, const Options& options, const Environment& environment,
                                        const StoredCheckpoint& start) {
  const Plan plan{graph, options, start.manifest};
  for (const StateFile& file : start.manifest.files()) check_state_file(*start.files, start.folder, file);
  const auto stores = environment.make_stores(options.state_dir, options.state_memory / 4);
  std::vector<std::string> lines;
  for (std::size_t index = 0; index < graph.vertices.size(); ++index)
    rehearse_stage(lines, plan, index, options, environment, *stores);
  for (const OperatorSnapshot& saved : start.manifest.operators) {
    if (std::ranges::count(plan.stages(), &saved, &Plan::Stage::saved) == 0)
      lines.push_back(printable(saved.name) + ": is gone or changed, and any state of it is dropped");
  }
  return lines;
}

}  // namespace weir::detail
