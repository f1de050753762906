#pragma once

#include <condition_variable>

#include "actors/src/attempt.hpp"
#include "switchboard.hpp"

namespace weir::detail {

/// The coordinator's dealings with workers: who is there, what each runs, and what becomes of a lost one.
class ClusterLeader {
public:
  /// Starts to listen.
  ClusterLeader(const Graph& graph, const Options& options, JobBoard& board);

  struct Members {
    std::uint32_t nodes;
    std::uint32_t threads;
  };

  /// Fixes the nodes of the next attempt. The first time it waits for `Options::nodes`, for `patience` at most if that
  /// is set. Empty if the job is told to stop meanwhile.
  std::optional<Members> gather(std::optional<Duration> patience);

  /// Starts the workers' part of an attempt, and returns an executor for this node's.
  std::unique_ptr<Executor> deploy(const Plan& plan, const Options& options, const StoredCheckpoint& start,
                                   std::unique_ptr<Executor> local);
  void halt();
  /// Tells the workers how the job ended, and waits briefly for them to go.
  void dismiss(wire::Dismiss verdict);

private:
  struct Worker {
    PeerId peer;
    wire::Join joined;
  };

  void on_join(PeerId peer, wire::Join join);
  void on_report(const wire::Report& report);
  void on_lost(PeerId peer);

  std::vector<std::string> job_;
  const Options& options_;
  JobBoard& board_;
  std::string address_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Worker> workers_;
  /// Those of the present attempt.
  std::vector<Worker> deployed_;
  std::uint64_t epoch_ = 0;
  std::uint64_t attempts_ = 0;
  bool can_rescale_ = false;
  std::optional<wire::Dismiss> verdict_;
  Switchboard switchboard_;
};

}  // namespace weir::detail
