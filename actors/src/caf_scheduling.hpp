#pragma once

#include <caf/policy/unprofiled.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <condition_variable>
#include <deque>
#include <mutex>

namespace weir::detail {

/// An actor that belongs to one scheduler thread at a time.
struct Resident {
  std::size_t home = 0;
};

/// Each thread's queue of actors that are ready. An actor stays with its thread, whose core has its state in cache,
/// until another thread has had nothing to do for a while and adopts it. Nothing polls.
class HomeQueues {
public:
  explicit HomeQueues(caf::scheduler::abstract_coordinator*) {}

  /// A job that is no Resident goes to `thread`. `between_jobs` says that `thread` is the caller, and will pop next.
  void push(caf::resumable* job, std::size_t thread, bool between_jobs = false);
  caf::resumable* pop(std::size_t thread);
  std::vector<caf::resumable*> take_all();

private:
  struct Home {
    enum class State : std::uint8_t { working, watching, asleep };
    std::deque<caf::resumable*> jobs;
    std::condition_variable wake;
    State state = State::working;
  };

  Home& home_of(std::size_t thread);
  Home* most_crowded();
  void call_a_watcher();

  std::mutex mutex_;
  std::deque<Home> homes_;
};

/// HomeQueues as a policy for CAF's scheduler. Its own two move actors between cores at every turn, or poll when idle.
struct HomeScheduling : caf::policy::unprofiled {
  using coordinator_data = HomeQueues;
  struct worker_data {
    explicit worker_data(caf::scheduler::abstract_coordinator*) {}
  };

  static void central_enqueue(auto* all, caf::resumable* job) { all->data().push(job, 0); }
  static void external_enqueue(auto* worker, caf::resumable* job) { worker->parent()->data().push(job, worker->id()); }
  static void internal_enqueue(auto* worker, caf::resumable* job) { external_enqueue(worker, job); }
  static void resume_job_later(auto* worker, caf::resumable* job) {
    worker->parent()->data().push(job, worker->id(), /*between_jobs=*/true);
  }
  static caf::resumable* dequeue(auto* worker) { return worker->parent()->data().pop(worker->id()); }
  static void foreach_resumable(auto*, auto) {}
  static void foreach_central_resumable(auto* all, auto visit) {
    for (auto* job : all->data().take_all()) visit(job);
  }
};

}  // namespace weir::detail
