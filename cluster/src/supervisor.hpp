#pragma once

#include "actors/src/attempt.hpp"
#include "networking.hpp"

namespace weir::detail {

class ClusterLeader;
class Election;

/// Runs a job to its end: chooses what to start from, and starts attempt after attempt while faults are transient.
class Supervisor {
public:
  /// Throws UsageError for a wrong graph or option.
  Supervisor(Graph graph, Options options, Environment environment = {}, Networking networking = {});

  ~Supervisor();

  /// Blocks. Throws Error if the job fails; the board says whether it finished or stopped.
  void run();

  JobBoard& board() { return board_; }
  const Graph& graph() const { return graph_; }
  const Options& options() const { return options_; }

  /// Starts one attempt, for a caller that drives it. Any earlier one is cut off, as by a crash.
  Attempt& start_attempt();
  void set_parallelism(std::uint32_t parallelism) { options_.parallelism = parallelism; }

private:
  JobState supervise();
  void take_the_lead();
  std::uint32_t gather_nodes();
  void check_plan_before_claiming() const;
  StoredCheckpoint choose_start(std::optional<StoredCheckpoint> newest) const;
  JobState rehearse() const;
  Outcome run_attempt();
  void require_restartable(const message::Failed& failure, std::uint32_t failures_in_a_row) const;
  void back_off(std::uint32_t failures);

  bool parallelism_given_;
  Graph graph_;
  Options options_;
  Environment environment_;
  Networking networking_;
  JobBoard board_;
  std::atomic<bool> deposed_{false};
  std::unique_ptr<Election> election_;
  std::unique_ptr<ClusterLeader> leader_;
  std::optional<CheckpointFolder> folder_;
  std::optional<StoredCheckpoint> start_;
  std::optional<Plan> plan_;
  std::optional<Attempt> attempt_;
  /// Whether an attempt has got as far as starting its actors.
  bool has_started_ = false;
  bool replayable_ = true;
};

}  // namespace weir::detail
