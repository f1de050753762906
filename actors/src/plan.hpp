#pragma once

#include <set>

#include "operators/src/saved_split.hpp"
#include "ordering.hpp"
#include "state/src/snapshot.hpp"
#include "weir/options.hpp"
#include "wiring.hpp"

namespace weir::detail {

struct SplitPlanning;

/// An actor's number within one attempt. The coordinator is 0; operator instances follow, stage by stage.
using ActorId = std::uint32_t;
inline constexpr ActorId coordinator_id = 0;

/// Returns the options with their defaults worked out. Throws UsageError for one that is out of range.
Options resolve(Options options);

/// Each vertex's name: the user's, or else its kind, numbered from the second on. Throws UsageError for a wrong graph.
std::vector<std::string> check_and_name(const Graph& graph);

/// Throws UsageError unless the records on `edge` can be sent to another process.
void require_encodable(const Graph& graph, const Edge& edge);

/// What the coordinator decides for a stage, and workers take over.
struct StageLayout {
  /// What is wanted, which applies only once no rescale is pending.
  std::uint32_t parallelism = 1;
  std::vector<SavedSplit> splits;
};
WEIR_RECORD(StageLayout, parallelism, splits);

/// A graph laid out as actors, for one attempt.
class Plan {
public:
  /// A vertex with its instances.
  struct Stage {
    std::string name;
    std::uint32_t parallelism = 1;
    ActorId first = 0;
    /// All of a source's, with the positions to start from.
    std::vector<SavedSplit> splits;
    /// For a source: a time further than this from 1970 would fail an operator downstream.
    Millis furthest_time = max_time;
    /// It, or something downstream, acts on watermarks.
    bool wants_watermarks = false;
    /// Sources with the same group keep pace with each other.
    std::optional<std::size_t> group;
    const OperatorSnapshot* saved = nullptr;
    /// Each instance is back with the channels that it had, and goes on exactly where it was.
    bool same_layout = false;
    InputMigrations input_migrations;
    Ordering ordering;
    /// For a source: the vertices, and the edges into them, whose end it waits for.
    std::vector<std::pair<std::size_t, std::uint32_t>> starts_after;
    /// Some source waits for the end of one of its edges.
    bool opens_gates = false;
    /// The fixed bound of the watermarks that it makes or gets: the largest, if they have several.
    Duration disorder{0};
  };

  /// Lists the sources' splits, so it may block. Throws if `start` does not fit the graph. Both outlive the plan.
  /// A worker passes the coordinator's `layout`, and lists nothing.
  Plan(const Graph& graph, const Options& options, const Manifest& start, std::uint32_t nodes = 1,
       const std::vector<StageLayout>* layout = nullptr);

  const std::vector<StageLayout>& layout() const { return layout_; }
  /// A stage has the same index as its vertex.
  std::size_t stage_of(ActorId task) const;
  std::uint32_t instance_of(ActorId task) const { return task - stages_[stage_of(task)].first; }
  /// Which process runs an actor. Instances of one number are together, so that one-to-one edges stay local.
  std::uint32_t node_of(ActorId id) const { return id == coordinator_id ? 0 : instance_of(id) % nodes_; }

  const Graph& graph() const { return graph_; }
  const std::vector<Stage>& stages() const { return stages_; }
  ActorId actors() const { return stages_.back().first + stages_.back().parallelism; }

  bool one_to_one(std::size_t vertex, const Edge& edge) const;
  /// The task that feeds a stateless one, if the two should run as one. They should once every thread has an instance;
  /// with fewer, they are quicker side by side.
  std::optional<ActorId> fused_with(ActorId task, std::uint32_t threads) const;
  /// How many channels each instance of `vertex` has on `edge`.
  std::uint32_t senders(std::size_t vertex, const Edge& edge) const {
    return one_to_one(vertex, edge) ? 1 : stages_[edge.from.vertex].parallelism;
  }
  /// How many channels each sender has on `edge`, which leads to `vertex`.
  std::uint32_t receivers(std::size_t vertex, const Edge& edge) const {
    return one_to_one(vertex, edge) ? 1 : stages_[vertex].parallelism;
  }
  std::string wiring(std::size_t vertex) const { return wiring_of(graph_, names_, vertex); }

  /// The checkpoint is unaligned, and another parallelism is wanted. So this attempt keeps the saved one, and only
  /// processes what was in flight and takes an aligned checkpoint, from which the next attempt rescales.
  bool rescale_pending() const { return rescale_pending_; }
  bool starts_unaligned() const { return starts_unaligned_; }
  bool repeatable() const { return repeatable_; }
  bool replayable() const { return replayable_; }

private:
  void plan_splits(std::size_t vertex, const SplitPlanning& planning, bool input_ended);
  std::uint32_t choose_parallelism(std::size_t vertex, const Options& options, const Manifest& start);
  void fit_to_checkpoint(const Manifest& start, LostFields lost_fields);
  void number_actors();
  void spread_demands_upstream();
  void group_sources();
  void gate_sources();
  void read_again_for_new_takers(std::size_t table, const std::set<std::size_t>& takers);
  void require_savable_order() const;

  const Graph& graph_;
  std::uint32_t nodes_;
  bool repeatable_;
  std::vector<std::string> names_;
  std::vector<StageLayout> layout_;
  std::vector<Stage> stages_;
  bool starts_unaligned_ = false;
  bool rescale_pending_ = false;
  bool replayable_ = true;
};

}  // namespace weir::detail
