#include "caf_scheduling.hpp"

#include <algorithm>
#include <caf/actor_system_config.hpp>

namespace weir::detail {
namespace {

/// About what it costs to move an actor's state to another core's cache.
constexpr std::chrono::microseconds patience{200};

}  // namespace

HomeQueues::HomeQueues(caf::scheduler::abstract_coordinator* scheduler)
    : homes_(caf::get_or(scheduler->config(), "scheduler.max-threads", std::size_t{1})) {}

caf::resumable* HomeQueues::Home::take() {
  if (jobs.empty()) return nullptr;
  caf::resumable* const job = jobs.front();
  jobs.pop_front();
  waiting = jobs.size();
  return job;
}

void HomeQueues::enter(Home& home, State state) {
  const State former = home.state;
  if (former == state) return;
  home.state = state;
  if (state != State::working) ++(state == State::asleep ? asleep_ : watching_);
  if (former != State::working) --(former == State::asleep ? asleep_ : watching_);
}

void HomeQueues::push(caf::resumable* job, std::size_t thread, bool between_jobs) {
  const auto* const resident = dynamic_cast<Resident*>(job);
  Home& home = homes_[resident != nullptr ? resident->home : thread];
  std::unique_lock lock{home.mutex};
  home.jobs.push_back(job);
  home.waiting = home.jobs.size();
  const bool was_working = home.state == State::working;
  const bool must_wait = !between_jobs || home.jobs.size() > 1;
  enter(home, State::working);
  lock.unlock();
  if (!was_working) home.wake.notify_one();
  else if (must_wait) call_a_watcher();
}

/// While a job waits and a thread is free, one such thread counts down its patience.
void HomeQueues::call_a_watcher() {
  if (asleep_ == 0) return;
  for (Home& home : homes_) {
    if (watching_ > 0) return;
    if (home.state != State::asleep) continue;
    const std::lock_guard lock{home.mutex};
    if (home.state != State::asleep) continue;
    enter(home, State::watching);
    return home.wake.notify_one();
  }
}

HomeQueues::Home* HomeQueues::most_crowded() {
  Home& home = *std::ranges::max_element(homes_, {}, [](const Home& other) { return other.waiting.load(); });
  return home.waiting == 0 ? nullptr : &home;
}

caf::resumable* HomeQueues::pop(std::size_t thread) {
  Home& own = homes_[thread];
  std::unique_lock lock{own.mutex};
  caf::resumable* job = own.take();
  const bool was_idle = job == nullptr;
  while (job == nullptr) job = wait_or_adopt(thread, lock);
  lock.unlock();
  // It may have been the watcher.
  if (was_idle ? most_crowded() != nullptr : own.waiting > 0) call_a_watcher();
  return job;
}

/// Null if the job that it was about to adopt has gone.
caf::resumable* HomeQueues::wait_or_adopt(std::size_t thread, std::unique_lock<std::mutex>& lock) {
  Home& own = homes_[thread];
  Home* crowded = nullptr;
  for (auto deadline = std::chrono::steady_clock::now() + patience; own.jobs.empty();) {
    // It says that it sleeps before it looks, so one who pushes a job meanwhile either is seen or calls it.
    enter(own, State::asleep);
    crowded = most_crowded();
    if (crowded == nullptr) {
      own.wake.wait(lock);
      deadline = std::chrono::steady_clock::now() + patience;
    } else if (std::chrono::steady_clock::now() < deadline) {
      enter(own, State::watching);
      own.wake.wait_until(lock, deadline);
    } else {
      break;
    }
  }
  enter(own, State::working);
  if (!own.jobs.empty()) return own.take();
  lock.unlock();
  caf::resumable* job = nullptr;
  {
    const std::lock_guard other_lock{crowded->mutex};
    job = crowded->take();
  }
  if (auto* const resident = dynamic_cast<Resident*>(job)) resident->home = thread;
  lock.lock();
  return job;
}

std::vector<caf::resumable*> HomeQueues::take_all() {
  std::vector<caf::resumable*> jobs;
  for (Home& home : homes_) {
    const std::lock_guard lock{home.mutex};
    while (caf::resumable* const job = home.take()) jobs.push_back(job);
  }
  return jobs;
}

}  // namespace weir::detail
