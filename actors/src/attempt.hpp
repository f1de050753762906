#pragma once

#include "executor.hpp"
#include "io/src/any_file_system.hpp"
#include "job_board.hpp"
#include "state/src/checkpoint_folder.hpp"
#include "state/src/store.hpp"

namespace weir::detail {

/// The parts of the outside world that a job uses, so that tests can replace and break them.
struct Environment {
  const Clock* clock = &system_clock();
  std::shared_ptr<FileSystem> files = any_file_system();
  std::function<std::unique_ptr<Executor>(std::uint32_t threads)> make_executor = caf_executor;
  std::function<std::unique_ptr<StoreProvider>(const std::string& folder, std::size_t memory_bytes)> make_stores =
      rocksdb_stores;
  /// Waits between restarts; the default sleeps.
  std::function<void(Duration)> pause;
  /// Replaces the tables' share of `Options::state_memory`. Zero evicts everything after each step.
  std::optional<std::size_t> table_memory;
  /// Whether the control group's limit is the cap on memory, where `Options::memory` gives none.
  bool follows_control_group = true;
  /// How stale an actor's metrics may be.
  Duration metrics_interval{50};
  std::uint32_t steps_per_turn = 64;
  /// Which of the plan's nodes this process is.
  std::uint32_t node = 0;
  /// Whether to log what each attempt starts from.
  bool announce = true;
};

struct Outcome {
  /// After `rescaling` the job goes on at once, in an attempt with another parallelism or other nodes.
  enum class Kind : std::uint8_t { finished, stopped, failed, rescaling };
  Kind kind = Kind::failed;
  message::Failed failure;
  /// It completed a checkpoint of its own.
  bool progressed = false;
};

/// One epoch of a job: its actors from a checkpoint on, until they finish, stop or fail.
class Attempt {
public:
  /// Starts the actors. `folder` is null without checkpoints, and on a worker. All the references outlive the attempt.
  Attempt(const Plan& plan, const Options& options, const Environment& environment, JobBoard& board,
          const StoredCheckpoint& start, CheckpointFolder* folder);
  ~Attempt();

  /// Runs to the end.
  Outcome run();

  // For driving an attempt step by step, on an executor of one thread.
  Executor& executor();
  /// Empty while it runs.
  std::optional<Outcome> outcome() const;
  void request_checkpoint();

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::detail
