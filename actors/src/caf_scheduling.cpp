#include "caf_scheduling.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

/// About what it costs to move an actor's state to another core's cache.
constexpr std::chrono::microseconds patience{200};

}  // namespace

HomeQueues::Home& HomeQueues::home_of(std::size_t thread) {
  while (homes_.size() <= thread) homes_.emplace_back();
  return homes_[thread];
}

void HomeQueues::push(caf::resumable* job, std::size_t thread, bool between_jobs) {
  const auto* const resident = dynamic_cast<Resident*>(job);
  const std::lock_guard lock{mutex_};
  Home& home = home_of(resident != nullptr ? resident->home : thread);
  home.jobs.push_back(job);
  const bool was_working = home.state == Home::State::working;
  home.state = Home::State::working;
  if (!was_working) home.wake.notify_one();
  else if (!between_jobs || home.jobs.size() > 1) call_a_watcher();
}

/// While a job waits and a thread is free, one such thread counts down its patience.
void HomeQueues::call_a_watcher() {
  if (std::ranges::count(homes_, Home::State::watching, &Home::state) > 0) return;
  const auto sleeper = std::ranges::find(homes_, Home::State::asleep, &Home::state);
  if (sleeper == homes_.end()) return;
  sleeper->state = Home::State::watching;
  sleeper->wake.notify_one();
}

HomeQueues::Home* HomeQueues::most_crowded() {
  Home& home = *std::ranges::max_element(homes_, {}, [](const Home& other) { return other.jobs.size(); });
  return home.jobs.empty() ? nullptr : &home;
}

caf::resumable* HomeQueues::pop(std::size_t thread) {
  std::unique_lock lock{mutex_};
  Home& own = home_of(thread);
  Home* from = &own;
  for (auto deadline = std::chrono::steady_clock::now() + patience; own.jobs.empty();) {
    Home* const crowded = most_crowded();
    if (crowded == nullptr) {
      own.state = Home::State::asleep;
      own.wake.wait(lock);
      deadline = std::chrono::steady_clock::now() + patience;
    } else if (std::chrono::steady_clock::now() < deadline) {
      own.state = Home::State::watching;
      own.wake.wait_until(lock, deadline);
    } else {
      from = crowded;
      break;
    }
  }
  own.state = Home::State::working;
  caf::resumable* const job = from->jobs.front();
  from->jobs.pop_front();
  if (auto* const resident = from != &own ? dynamic_cast<Resident*>(job) : nullptr) resident->home = thread;
  if (most_crowded() != nullptr) call_a_watcher();
  return job;
}

std::vector<caf::resumable*> HomeQueues::take_all() {
  const std::lock_guard lock{mutex_};
  std::vector<caf::resumable*> jobs;
  for (Home& home : homes_) {
    jobs.insert(jobs.end(), home.jobs.begin(), home.jobs.end());
    home.jobs.clear();
  }
  return jobs;
}

}  // namespace weir::detail
