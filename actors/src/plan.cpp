#include "plan.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <numeric>
#include <set>

#include "core/src/migration.hpp"
#include "operators/src/combiner.hpp"
#include "operators/src/source_extension.hpp"
#include "state_matching.hpp"
#include "weir/detail/any_sink.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

std::uint32_t available_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<std::uint32_t>(CPU_COUNT(&cores)) : 1;
}

/// A source may make a split for each instance. What a repeatable job reads must not depend on their number.
std::uint32_t parallelism_told_to_repeatable(const Vertex& source) {
  constexpr std::uint32_t enough_to_share_out = 8;
  if (source.parallelism > 0) return source.parallelism;
  // Without watermarks, splits are read one after another.
  return source.time.makes_watermarks() ? enough_to_share_out : 1;
}

void check_range(std::string_view flag, std::uint64_t value, std::uint64_t least, std::uint64_t most) {
  if (value < least || value > most)
    throw UsageError{fmt::format("{} is {}. It must be from {} to {}.", flag, value, least, most)};
}

}  // namespace

Options resolve(Options options) {
  if (options.threads == 0) options.threads = available_cores();
  if (options.parallelism == 0) options.parallelism = std::min(options.threads, key_groups);
  check_range("--threads", options.threads, 1, 4096);
  check_range("--parallelism", options.parallelism, 1, key_groups);
  check_range("--batch-size", options.batch_size, 1, 1 << 20);
  check_range("--credits", options.credits, 1, 1024);
  check_range("--checkpoints-in-flight", options.checkpoints_in_flight, 1, 64);
  check_range("--checkpoints-kept", options.checkpoints_kept, 1, 10'000);
  if (options.state_memory < (1 << 20)) throw UsageError{"--state-memory must be at least 1MiB."};
  if (!(options.rate == 0 || (options.rate >= 1e-3 && options.rate <= 1e12)))
    throw UsageError{"--rate must be a number of records a second, from 0.001 up."};
  if (options.checkpoint_interval <= Duration::zero() || options.checkpoint_timeout <= Duration::zero()) {
    throw UsageError{"--checkpoint-interval and --checkpoint-timeout must be longer than zero."};
  }
  if (options.keep_open && options.checkpoint_dir.empty() && options.join.empty())
    throw UsageError{"--keep-open needs a --checkpoint-dir that keeps the open windows."};
  // A program from release 1.0 may have taken that flag's name.
  options.until_end = options.until_end || options.keep_open;
  for (auto* span : {&options.checkpoint_interval, &options.checkpoint_timeout, &options.checkpoint_pause,
                     &options.unaligned_after}) {
    *span = std::clamp<Duration>(*span, Duration::zero(), std::chrono::years{10});
  }
  for (auto* folder : {&options.checkpoint_dir, &options.restore}) {
    while (folder->size() > 1 && folder->ends_with('/')) folder->pop_back();
  }
  return options;
}

std::vector<std::string> check_and_name(const Graph& graph) {
  if (graph.vertices.empty()) throw UsageError{"the job reads nothing. Begin it with job.read(...)."};
  std::set<std::string> taken;
  std::set<std::size_t> read;
  for (const auto& vertex : graph.vertices) {
    if (!vertex.name.empty() && !taken.insert(vertex.name).second)
      throw UsageError{fmt::format("two operators are named {}. Names identify their state, so each needs its own.",
                                   quote(vertex.name))};
    for (const auto& edge : vertex.inputs) read.insert(edge.from.vertex);
  }
  std::vector<std::string> names;
  for (const auto& vertex : graph.vertices) {
    auto name = vertex.name.empty() ? vertex.kind : vertex.name;
    if (vertex.commits_for_sink)
      name = names[vertex.inputs[0].from.vertex] + std::string{SinkExtension::committer_suffix};
    if (vertex.follows_history) name = names.back() + ": live";
    for (int number = 2; vertex.name.empty() && !taken.insert(name).second; ++number)
      name = fmt::format("{}-{}", vertex.kind, number);
    if (!vertex.ports.empty() && !read.contains(names.size()))
      throw UsageError{
          fmt::format("the stream from {} is never written. End it with write(...), or remove it.", quote(name))};
    if (vertex.single && vertex.parallelism > 1)
      throw UsageError{
          fmt::format("{} has no key, so it runs as one instance. Use key_by to run it in parallel.", quote(name))};
    names.push_back(std::move(name));
  }
  return names;
}

void require_encodable(const Graph& graph, const Edge& edge) {
  if (graph.vertices[edge.from.vertex].ports[edge.from.port].type.encodable()) return;
  throw UsageError{
      fmt::format("the records from {} must cross between nodes, and their type has no description. Add "
                  "WEIR_RECORD(Type, field, ...) after its definition.",
                  quote(check_and_name(graph)[edge.from.vertex]))};
}

Plan::Plan(const Graph& graph, const Options& options, const Manifest& start, std::uint32_t nodes,
           const std::vector<StageLayout>* layout)
    : graph_{graph}, nodes_{nodes}, repeatable_{options.repeatable}, names_{check_and_name(graph)} {
  const auto saved = match_state(graph, names_, start, options.allow_dropped_state);
  if (layout == nullptr && !start.finished) check_sources_kept_their_splits(graph, names_, saved);
  for (Ordering& ordering : plan_ordering(graph, names_, repeatable_))
    stages_.push_back(
        {.name = names_[stages_.size()], .saved = saved[stages_.size()], .ordering = std::move(ordering)});
  if (!options.checkpoint_dir.empty()) require_savable_order();
  gate_sources();
  for (std::size_t vertex = 0; vertex < stages_.size(); ++vertex) {
    auto& stage = stages_[vertex];
    if (layout != nullptr) {
      stage.parallelism = layout->at(vertex).parallelism;
      stage.splits = layout->at(vertex).splits;
    } else {
      stage.parallelism = choose_parallelism(vertex, options, start);
    }
    layout_.push_back({stage.parallelism, stage.splits});
    for (const Edge& edge : graph.vertices[vertex].inputs)
      stage.disorder = std::max(stage.disorder, stages_[edge.from.vertex].disorder);
    stage.disorder = graph.vertices[vertex].time.fixed_disorder().value_or(stage.disorder);
  }
  fit_to_checkpoint(start, options.allow_dropped_state ? LostFields::drop : LostFields::refuse);
  number_actors();
  spread_demands_upstream();
  group_sources();
  for (std::size_t vertex = 0; nodes > 1 && vertex < stages_.size(); ++vertex) {
    for (const auto& edge : graph.vertices[vertex].inputs) {
      if (!one_to_one(vertex, edge)) require_encodable(graph, edge);
    }
  }
}

void Plan::fit_to_checkpoint(const Manifest& start, LostFields lost_fields) {
  bool rescaled = false;
  bool rewired = stages_.size() != start.operators.size();
  for (std::size_t vertex = 0; vertex < stages_.size(); ++vertex) {
    auto& stage = stages_[vertex];
    auto migrations =
        stage.saved != nullptr ? match_wiring(graph_, names_, vertex, *stage.saved, lost_fields) : std::nullopt;
    stage.same_layout = migrations.has_value();
    if (migrations) stage.input_migrations = std::move(*migrations);
    else rewired = true;
    if (stage.saved != nullptr && stage.saved->instances.size() != stage.parallelism) rescaled = true;
  }
  starts_unaligned_ = start.unaligned();
  if (!starts_unaligned_) {
    for (auto& stage : stages_) stage.same_layout = !rescaled && !rewired;
    return;
  }

  rescale_pending_ = rescaled;
  for (std::size_t vertex = 0; vertex < stages_.size(); ++vertex) {
    auto& stage = stages_[vertex];
    // The channels of those that it feeds depend on its instances, even if it has no state.
    if (const auto* namesake = start.find(stage.name))
      stage.parallelism = static_cast<std::uint32_t>(namesake->instances.size());
    if (stage.saved == nullptr) continue;
    const bool as_many = stage.saved->instances.size() == stage.parallelism;
    stage.same_layout = stage.same_layout && as_many;
    if (std::ranges::none_of(stage.saved->instances, &InstanceSnapshot::unaligned)) continue;
    if (may_have_been_renamed(graph_, names_, vertex, start)) {
      throw Error{fmt::format(
          "the last checkpoint holds records in flight to {0}, and unnamed operators of its kind were "
          "added, removed or moved since. Give .name({0}) to the one that was called so, or run the old job, take a "
          "savepoint, and pass that to --restore.",
          quote(stage.name))};
    }
    if (stage.same_layout) continue;
    throw Error{fmt::format(
        "the inputs of {} or their record types changed, and the last checkpoint holds records in flight "
        "on the old ones. Run the old job, take a savepoint, and pass that to --restore. If a record makes the "
        "old job fail, run it with --failed-output DIR.",
        quote(stage.name))};
  }
}

void Plan::number_actors() {
  ActorId next = coordinator_id + 1;
  for (auto& stage : stages_) {
    stage.first = next;
    next += stage.parallelism;
  }
}

void Plan::spread_demands_upstream() {
  for (std::size_t index = stages_.size(); index-- > 0;) {
    const Vertex& vertex = graph_.vertices[index];
    Stage& stage = stages_[index];
    stage.wants_watermarks = stage.wants_watermarks || vertex.uses_watermarks;
    stage.furthest_time = std::min(stage.furthest_time, vertex.furthest_time);
    const bool gives_new_times = vertex.time.origin == TimeRules::Origin::field;
    for (const auto& edge : vertex.inputs) {
      Stage& upstream = stages_[edge.from.vertex];
      upstream.wants_watermarks = upstream.wants_watermarks || stage.wants_watermarks;
      if (!gives_new_times) upstream.furthest_time = std::min(upstream.furthest_time, stage.furthest_time);
    }
  }
}

std::size_t Plan::stage_of(ActorId task) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(stages_, task, {}, &Stage::first) - stages_.begin()) - 1;
}

void Plan::plan_splits(std::size_t vertex, const SplitPlanning& planning, bool input_ended) {
  auto& stage = stages_[vertex];
  if (stage.saved != nullptr) stage.splits = saved_splits(*stage.saved);
  const auto source = graph_.vertices[vertex].source();
  replayable_ = replayable_ && source->traits().replayable;
  // The files of a table or history that has been read whole may be replaced or removed.
  const bool is_history = vertex + 1 < stages_.size() && graph_.vertices[vertex + 1].follows_history;
  const bool was_read_whole = !stage.splits.empty() && std::ranges::all_of(stage.splits, &SavedSplit::ended);
  if (input_ended || (was_read_whole && (is_history || graph_.vertices[vertex].read_first))) return;
  if (SourceExtension* extension = source->runtime_extension()) extension->plan_splits(stage.splits, planning);
  else add_listed_splits(*source, stage.splits, planning.parallelism);
}

std::uint32_t Plan::choose_parallelism(std::size_t index, const Options& options, const Manifest& start) {
  const Vertex& vertex = graph_.vertices[index];
  const std::uint32_t wanted = vertex.parallelism > 0 ? vertex.parallelism : options.parallelism;
  if (vertex.source) {
    plan_splits(index, {repeatable_ ? parallelism_told_to_repeatable(vertex) : wanted, options.allow_dropped_state},
                start.finished);
    if (follows_its_splits(*vertex.source())) return 1;
    // An instance with no split would hold the watermark back for a moment, and make results depend on speed.
    return static_cast<std::uint32_t>(std::clamp<std::size_t>(stages_[index].splits.size(), 1, wanted));
  }
  if (vertex.single || vertex.inputs.empty() || stages_[index].ordering.single) return 1;
  std::uint32_t upstream = 1;
  for (const auto& edge : vertex.inputs) {
    if (vertex.parallelism > 0 || edge.from.route == Route::keyed || edge.from.route == Route::rebalance) return wanted;
    upstream = std::max(upstream, edge.from.route == Route::broadcast ? wanted : stages_[edge.from.vertex].parallelism);
  }
  return upstream;
}

void Plan::group_sources() {
  std::vector<std::size_t> group(stages_.size());
  std::iota(group.begin(), group.end(), 0);
  std::vector<std::set<std::size_t>> sources(stages_.size());
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const Vertex& vertex = graph_.vertices[index];
    const Ordering& ordering = stages_[index].ordering;
    const bool has_watermarks = vertex.timed && vertex.time.watermarks;
    if (vertex.source && (has_watermarks || ordering.output() != Placing::none)) sources[index].insert(index);
    for (const auto& edge : vertex.inputs)
      sources[index].insert(sources[edge.from.vertex].begin(), sources[edge.from.vertex].end());
    if (!vertex.uses_watermarks && ordering.sorts == Placing::none) continue;
    for (const auto source : sources[index])
      std::ranges::replace(group, std::size_t{group[source]}, std::size_t{group[*sources[index].begin()]});
  }
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const bool has_peers = stages_[index].parallelism > 1 || std::ranges::count(group, group[index]) > 1;
    const bool is_awaited = stages_[index].wants_watermarks || stages_[index].ordering.output() != Placing::none;
    if (sources[index].contains(index) && is_awaited && has_peers) stages_[index].group = group[index];
  }
}

void Plan::gate_sources() {
  const auto waits_for = [&](std::size_t source, std::size_t other) {
    const Vertex& vertex = graph_.vertices[source];
    return (graph_.vertices[other].read_first && !vertex.read_first) || (vertex.follows_history && other + 1 == source);
  };
  std::vector<std::set<std::size_t>> sources(stages_.size());
  std::map<std::size_t, std::set<std::size_t>> takers_of_tables;
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const auto& edges = graph_.vertices[index].inputs;
    if (graph_.vertices[index].source) sources[index].insert(index);
    for (const Edge& edge : edges)
      sources[index].insert(sources[edge.from.vertex].begin(), sources[edge.from.vertex].end());
    for (const std::size_t source : sources[index]) {
      for (std::uint32_t edge = 0; edge < edges.size(); ++edge) {
        const Origin& from = edges[edge].from;
        // A table's bad rows are no table, and meet the stream's only in the folder that keeps them.
        if (graph_.vertices[from.vertex].ports[from.port].name == "rejected") continue;
        const auto& behind_edge = sources[from.vertex];
        const auto is_awaited = [&](std::size_t other) { return waits_for(source, other); };
        if (behind_edge.empty() || !std::ranges::all_of(behind_edge, is_awaited)) continue;
        stages_[source].starts_after.emplace_back(index, edge);
        stages_[index].opens_gates = true;
        for (const std::size_t other : behind_edge) {
          if (graph_.vertices[other].read_first) takers_of_tables[other].insert(index);
        }
      }
    }
  }
  for (const auto& [table, takers] : takers_of_tables) read_again_for_new_takers(table, takers);
}

/// An operator that an upgrade has added would otherwise never see the table.
void Plan::read_again_for_new_takers(std::size_t table, const std::set<std::size_t>& takers) {
  if (stages_[table].saved == nullptr || saved_splits(*stages_[table].saved).empty()) return;
  const auto is_new = [&](std::size_t taker) { return stages_[taker].saved == nullptr; };
  const auto new_taker = std::ranges::find_if(takers, is_new);
  if (new_taker == takers.end()) return;
  if (!std::ranges::all_of(takers, is_new)) {
    throw Error{
        fmt::format("{0} is new, and would never see the table {1}, which has been read for others. Give {0} a "
                    "source of its own, or pass --drop-state for {1} and for each operator that has read it.",
                    quote(names_[*new_taker]), quote(names_[table]))};
  }
  stages_[table].saved = nullptr;
}

void Plan::require_savable_order() const {
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    for (const Edge& edge : graph_.vertices[index].inputs) {
      const bool savable = graph_.vertices[edge.from.vertex].ports[edge.from.port].type.encodable();
      if (stages_[index].ordering.sorts == Placing::none || savable) continue;
      throw UsageError{fmt::format(
          "with --repeatable, checkpoints hold the records that wait in {}, and their type has no description. Add "
          "WEIR_RECORD(Type, field, ...) after its definition.",
          quote(names_[index]))};
    }
  }
}

std::optional<ActorId> Plan::fused_with(ActorId task, std::uint32_t threads) const {
  const std::size_t stage = stage_of(task);
  const Vertex& vertex = graph_.vertices[stage];
  if (!vertex.stateless || vertex.blocking || vertex.inputs.size() != 1) return std::nullopt;
  const Edge& edge = vertex.inputs.front();
  const bool fills_threads = stages_[stage].parallelism >= threads * nodes_;
  if (!fills_threads || !one_to_one(stage, edge) || graph_.vertices[edge.from.vertex].blocking) return std::nullopt;
  return stages_[edge.from.vertex].first + instance_of(task);
}

bool Plan::one_to_one(std::size_t vertex, const Edge& edge) const {
  return edge.from.route == Route::direct && stages_[edge.from.vertex].parallelism == stages_[vertex].parallelism;
}

}  // namespace weir::detail
