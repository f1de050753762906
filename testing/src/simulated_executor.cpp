#include "simulated_executor.hpp"

namespace weir::detail {
namespace {

// The sources of steps that are not another actor.
constexpr std::int64_t turns = -1;
constexpr std::int64_t background = -2;
constexpr std::int64_t transfers = -3;

}  // namespace

void SimulatedExecutor::start(const std::vector<Actor*>& actors) {
  actors_ = actors;
  alarms_.assign(actors.size(), never);
  turn_pending_.assign(actors.size(), false);
  for (ActorId id = 0; id < actors.size(); ++id) {
    if (actors[id] != nullptr) ask_for_turn(id);
  }
}

void SimulatedExecutor::push(ActorId owner, std::int64_t source, Step step) {
  const std::lock_guard lock{mutex_};
  Queue& queue = queues_[{owner, source}];
  queue.owner = owner;
  if (queue.steps.empty()) ready_.push_back(&queue);
  queue.steps.push_back(std::move(step));
}

void SimulatedExecutor::send(ActorId from, ActorId to, Message message) { push(to, from, std::move(message)); }
void SimulatedExecutor::offload(ActorId owner, std::function<void()> work) { push(owner, background, std::move(work)); }
void SimulatedExecutor::offload_transfer(ActorId owner, std::function<void()> work) {
  push(owner, transfers, std::move(work));
}

void SimulatedExecutor::ask_for_turn(ActorId id) {
  alarms_[id] = never;
  if (turn_pending_[id]) return;
  turn_pending_[id] = true;
  push(id, turns, {});
}

std::size_t SimulatedExecutor::choices() {
  const Nanos now = clock_.steady();
  ActorId id = 0;
  for (const Nanos alarm : alarms_) {
    if (alarm <= now) ask_for_turn(id);
    ++id;
  }
  const std::lock_guard lock{mutex_};
  return halted_ ? 0 : ready_.size();
}

void SimulatedExecutor::step(std::size_t chosen) {
  std::unique_lock lock{mutex_};
  Queue& queue = *ready_[chosen];
  Step next = std::move(queue.steps.front());
  queue.steps.pop_front();
  if (queue.steps.empty()) ready_.erase(ready_.begin() + static_cast<std::ptrdiff_t>(chosen));
  lock.unlock();

  const ActorId id = queue.owner;
  if (auto* message = std::get_if<Message>(&next)) {
    actors_[id]->receive(std::move(*message));
    ask_for_turn(id);
  } else if (auto* work = std::get_if<std::function<void()>>(&next)) {
    (*work)();
  } else {
    turn_pending_[id] = false;
    const auto wanted = actors_[id]->turn();
    if (wanted.again) ask_for_turn(id);
    else alarms_[id] = wanted.wake_at;
  }
}

void SimulatedExecutor::settle() {
  for (auto count = choices(); count > 0; count = choices()) step(choose_(count));
}

Nanos SimulatedExecutor::next_alarm() const { return std::ranges::min(alarms_); }

void SimulatedExecutor::run() {
  for (settle(); !halted_; settle()) {
    if (next_alarm() == never) throw Error{"deadlock: every actor waits, and none for a time."};
    clock_.advance_to(next_alarm());
  }
}

}  // namespace weir::detail
