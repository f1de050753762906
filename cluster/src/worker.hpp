#pragma once

#include "worker_session.hpp"

namespace weir::detail {

/// A node that serves one coordinator after another. It tries each address of `Options::join` in turn, has a
/// WorkerSession with the first that lets it in, and looks again when that coordinator is lost. It keeps nothing from
/// one session to the next: all that an attempt needs is in the coordinator's order and the checkpoint folder.
///
/// It decides, and leaves the waiting to its caller, so that the simulator can run many on one thread.
class ClusterWorker {
public:
  struct Next {
    /// Set once the job has ended or this node was told to stop.
    std::optional<JobState> ended;
    /// The steady time at which it wants a turn even if `WorkerContext::wake` is not called.
    Nanos wake_at = 0;
  };

  explicit ClusterWorker(WorkerContext context) : context_{std::move(context)} {}

  /// Does the next thing that is due, if any. Throws Error if the job fails or this node is refused.
  Next turn();

private:
  Next look_for_coordinator();
  Next look_again_soon();
  void log_if_new(LogLevel level, const std::string& message);

  WorkerContext context_;
  std::size_t tries_ = 0;
  Nanos next_try_ = 0;
  std::string last_logged_;
  std::optional<WorkerSession> session_;
};

/// Runs a ClusterWorker on the calling thread, and returns how it ended.
JobState run_worker(const Graph& graph, const Options& options, const Environment& environment,
                    const Networking& networking, JobBoard& board);

}  // namespace weir::detail
