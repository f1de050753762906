#pragma once

#include "actors/src/attempt.hpp"
#include "switchboard.hpp"

namespace weir::detail {

/// The coordinator's dealings with workers: who is there, what each runs, and what becomes of a lost one.
/// worker_session.hpp has the other side. The Supervisor takes it through these states:
///
///     between attempts --gather--> gathered --deploy--> deployed --halt--> between attempts --dismiss--> over
///
/// Workers join and are lost in any state, on the network's thread. The rules:
///
/// - A worker is admitted only if it describes the same job and version, since nodes exchange actors' numbers and
///   encoded records with no further check of their meaning.
/// - `gather` fixes an attempt's nodes, because the plan places actors by their number. A worker that joins later asks
///   for a rescale, if the job can resume from a checkpoint, and is part of the next attempt.
/// - The loss of a deployed worker fails the attempt, as a transient fault: its state and the frames on their way are
///   gone. Between `gather` and `deploy` there is no epoch to fail, so `deploy` looks for such losses itself.
/// - `halt` does not wait for the workers. One that runs on can complete no checkpoint, and so commits nothing new,
///   and the Switchboard drops what it sends.
/// - `dismiss` waits for the workers to hang up, because to leave at once could cut the verdict off. They would then
///   wait for this coordinator to return.
class ClusterLeader {
public:
  /// Starts to listen. All the arguments but `graph` outlive it.
  ClusterLeader(const Graph& graph, const Options& options, const Environment& environment,
                const Networking& networking, JobBoard& board);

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
  /// Tells the workers to end their part of the attempt.
  void halt();
  /// Tells the workers how the job ended, and waits briefly for them to go.
  void dismiss(wire::Dismiss verdict);

private:
  struct Worker {
    PeerId peer;
    wire::Join joined;
  };

  void on_control(PeerId peer, wire::Frame frame);
  void on_join(PeerId peer, wire::Join join);
  void on_report(const wire::Report& report);
  void on_lost(PeerId peer);

  std::vector<std::string> job_;
  const Options& options_;
  const Clock& clock_;
  FileSystem& files_;
  const Networking& networking_;
  JobBoard& board_;
  std::string address_;
  /// By which workers know that they share the output folders. They stay while any worker may look for them.
  std::set<std::string> markers_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Worker> workers_;
  /// Those of the present attempt.
  std::vector<Worker> deployed_;
  /// Zero unless an attempt is deployed.
  std::uint64_t epoch_ = 0;
  std::uint64_t attempts_ = 0;
  bool can_rescale_ = false;
  std::optional<wire::Dismiss> verdict_;
  /// Last, so that its handlers stop before the rest goes.
  Switchboard switchboard_;
};

}  // namespace weir::detail
