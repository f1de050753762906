#include "worker.hpp"

namespace weir::detail {

ClusterWorker::Next ClusterWorker::turn() {
  if (!session_) return look_for_coordinator();
  const auto next = session_->turn();
  if (!next.coordinator_lost) return {.ended = next.ended, .wake_at = next.wake_at};
  context_.board.set_state(JobState::restarting, "the coordinator was lost");
  last_logged_.clear();
  log_if_new(LogLevel::warning, "the coordinator was lost; waiting for it to return");
  return look_again_soon();
}

ClusterWorker::Next ClusterWorker::look_for_coordinator() {
  if (context_.clock().steady() < next_try_) return {.wake_at = next_try_};
  if (context_.board.stop_requested() != JobBoard::Stop::no) return {.ended = JobState::stopped};
  const Options& options = context_.options;
  const auto coordinator = NodeAddress::parse(options.join[tries_ % options.join.size()]);
  ++tries_;
  context_.board.set_obstacle({"waiting_for_coordinator", "job", "This worker waits for its coordinator.",
                               printable(coordinator.text()) + " has given it no work yet.",
                               "Start the coordinator and the nodes that it waits for, or correct --join."});
  const auto local_host = context_.networking.probe(coordinator, options.failure_timeout / 3);
  if (!local_host) {
    if (last_logged_.empty())
      log_if_new(LogLevel::info, "waiting for the coordinator at " + printable(coordinator.text()));
    return look_again_soon();
  }
  session_.emplace(context_);
  if (session_->join(coordinator, *local_host)) return {};
  log_if_new(LogLevel::warning, printable(coordinator.text()) +
                                    " accepts connections but did not let this node in. Check that it is a "
                                    "coordinator, and that both use certificates of one CA, or neither any.");
  return look_again_soon();
}

ClusterWorker::Next ClusterWorker::look_again_soon() {
  session_.reset();
  next_try_ = deadline_after(context_.clock(), Duration{100});
  return {.wake_at = next_try_};
}

void ClusterWorker::log_if_new(LogLevel level, const std::string& message) {
  if (message != last_logged_) log(level, message);
  last_logged_ = message;
}

JobState run_worker(const Graph& graph, const Options& options, const Environment& environment,
                    const Networking& networking, JobBoard& board) {
  std::mutex mutex;
  std::condition_variable changed;
  bool woken = false;
  const auto wake = [&] {
    const std::lock_guard lock{mutex};
    woken = true;
    changed.notify_all();
  };
  ClusterWorker worker{{graph, options, environment, networking, board, wake}};
  while (true) {
    const auto next = worker.turn();
    if (next.ended) return *next.ended;
    std::unique_lock lock{mutex};
    const Nanos left = next.wake_at - environment.clock->steady();
    if (!woken && left > 0) networking.wait(changed, lock, left);
    woken = false;
  }
}

}  // namespace weir::detail
