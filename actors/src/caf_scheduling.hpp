#pragma once

#include <atomic>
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
///
/// Each queue has its own lock, and no thread holds two. All that they share is two counts of idle threads.
class HomeQueues {
public:
  explicit HomeQueues(caf::scheduler::abstract_coordinator* scheduler);

  /// A job that is no Resident goes to `thread`. `between_jobs` says that `thread` is the caller, and will pop next.
  void push(caf::resumable* job, std::size_t thread, bool between_jobs = false);
  caf::resumable* pop(std::size_t thread);
  std::vector<caf::resumable*> take_all();

private:
  enum class State : std::uint8_t { working, watching, asleep };

  struct alignas(128) Home {
    std::mutex mutex;
    std::deque<caf::resumable*> jobs;
    std::condition_variable wake;
    /// These two change under the lock, and others read them without it.
    std::atomic<std::size_t> waiting{0};
    std::atomic<State> state{State::working};

    caf::resumable* take();
  };

  caf::resumable* wait_or_adopt(std::size_t thread, std::unique_lock<std::mutex>& lock);
  void enter(Home& home, State state);
  Home* most_crowded();
  void call_a_watcher();

  std::vector<Home> homes_;
  std::atomic<std::size_t> watching_{0};
  std::atomic<std::size_t> asleep_{0};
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
