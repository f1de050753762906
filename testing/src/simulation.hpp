#pragma once

#include <map>

#include "random.hpp"
#include "weir/job.hpp"
#include "weir/metrics.hpp"
#include "weir/options.hpp"

namespace weir::detail {

/// Runs whole jobs on one thread, on a disk and a network in memory, with every choice drawn from one seed. All but
/// those, the clock, the executor and the state store is the production code. It throws Error if a job gets stuck, or
/// fails in a way that no fault explains. Whether the output is right is for the caller to check.
class Simulation {
public:
  /// What may happen, beyond the faults of one node.
  struct Scope {
    /// Savepoints are taken while the job runs and to stop it. A later run may go back to one, which also takes back
    /// the output that was committed since.
    bool savepoints = false;
    /// The last run may be drained, so that the sources end early. `metrics` then says how far each split was read.
    bool drains = false;
    /// The job runs on one to three nodes. Links are lost and delayed, and workers crash, freeze, leave and join.
    bool cluster = false;
    /// Every run has --repeatable.
    bool repeatable = false;
  };

  /// How often each kind of fault, request and recovery has happened.
  using Tally = std::map<std::string, std::size_t>;
  struct Surroundings;

  /// An error that holds this text is a fault of the simulation's, and not of the job's.
  static constexpr std::string_view fault_text = "simulated fault";

  explicit Simulation(Random& random) : Simulation{random, Scope{}} {}
  Simulation(Random& random, Scope scope);
  ~Simulation();

  /// Without checkpoints or faults, but with random parallelism, batch size, credits and memory, and actors in random
  /// order.
  void run(const Job& job);

  /// The same with checkpoints, through stops, crashes, power cuts and a full disk, each time at another parallelism,
  /// until the job has finished. `after_each` may look at the disk whenever the job is down.
  void run_through_faults(const Job& job, const std::function<void()>& after_each);

  /// The lines of a folder's committed files, sorted.
  std::vector<std::string> committed(const std::string& folder) const;
  /// The names in a folder that start with `prefix`.
  std::vector<std::string> files(const std::string& folder, const std::string& prefix) const;
  /// As the last run left them.
  const JobMetrics& metrics() const;
  const Tally& tally() const;

  // For the stand-in of a service that a job calls.

  /// Has `event` happen after `delay` of simulated time.
  void after(std::chrono::nanoseconds delay, std::function<void()> event);
  /// Whether the present run has faults. Only then may a service fail.
  bool disturbed() const;

private:
  void prepare_workers(const Graph& graph);
  Options draw_options();
  Options draw_options_with_checkpoints();
  void run_to_the_end(const Graph& graph, const Options& options, bool may_drain);
  bool newest_checkpoint_is_unaligned() const;
  void cut_power();
  void go_back_to_savepoint();

  Random& random_;
  std::unique_ptr<Surroundings> around_;
  /// What each run is given as `Options::restore`.
  std::string restore_;
};

}  // namespace weir::detail
