#pragma once

#include "cluster/src/supervisor.hpp"
#include "memory_file_system.hpp"
#include "simulated_workers.hpp"
#include "simulation.hpp"

namespace weir::detail {

/// A complete savepoint, and the files that were on the disk at that moment.
struct TakenSavepoint {
  std::string path;
  std::set<std::string> files;
};

/// What lasts from one run of a simulation to the next.
struct Simulation::Surroundings {
  Surroundings(Random& random, Scope given) : scope{given}, world{random} {}

  /// How any node's job reaches the world and the disk.
  Environment environment_for(SimulatedNode& node);

  Scope scope;
  SimulatedWorld world;
  SimulatedNetwork network{world};
  std::shared_ptr<MemoryFileSystem> disk = std::make_shared<MemoryFileSystem>();
  std::optional<TakenSavepoint> savepoint;
  /// Whether the present run has faults.
  bool disturbed = false;
  /// An error of the job's that no fault explains.
  std::string unexplained;
  Tally tally;
  JobMetrics metrics;
  std::optional<SimulatedWorkers> workers;
};

/// The life of one process that runs the job, or coordinates it, and all that is done to the job meanwhile.
/// Its moments are counted in steps and in writes, so that they fall where something is going on.
class SimulatedRun {
public:
  SimulatedRun(Simulation::Surroundings& surroundings, const Graph& graph, const Options& options);
  ~SimulatedRun();

  enum class Trouble : std::uint8_t { none, drain, drain_and_crash, faults };

  /// Returns when the job has ended or its process has crashed.
  void run(Trouble trouble);

  /// Records `error` as unexplained, unless the faults of a run can cause it.
  static void judge(Simulation::Surroundings& surroundings, const std::string& error);

private:
  using Fault = void (SimulatedRun::*)();

  std::int64_t any_step();
  std::int64_t any_write();
  void plan_faults();
  void plan_ending();
  void before_step();
  void before_write();
  void back_off(Duration span);
  void count(const std::string& what) { ++around_.tally[what]; }
  void count_what_the_job_did();

  void crash();
  void stop();
  void cancel();
  void drain();
  void crash_in_drain();
  void take_savepoint() { request_savepoint({.stop = false}); }
  void stop_with_savepoint() { request_savepoint({.stop = true}); }
  void request_savepoint(SavepointRequest request);
  void break_link();
  void delay_link();
  void crash_worker();
  void freeze_worker();
  void stop_worker();
  void add_worker();

  Simulation::Surroundings& around_;
  SimulatedWorld& world_;
  Random& random_;
  SimulatedNode& node_;
  std::int64_t vertices_;
  Nanos began_;

  std::int64_t steps_ = 0;
  std::multimap<std::int64_t, Fault> at_step_;
  std::int64_t writes_ = 0;
  /// It hits whichever node makes that write.
  std::int64_t crash_at_write_ = -1;
  std::int64_t full_from_write_ = 0;
  std::int64_t full_until_write_ = 0;

  std::optional<Supervisor> supervisor_;
  bool crashes_in_drain_ = false;
};

}  // namespace weir::detail
