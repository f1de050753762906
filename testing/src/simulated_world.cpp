#include "simulated_world.hpp"

#include "simulated_executor.hpp"

namespace weir::detail {

/// Leaves the choice of steps to the world, which sees those of all nodes.
class SimulatedWorld::NodeExecutor final : public SimulatedExecutor {
public:
  NodeExecutor(SimulatedWorld& world, SimulatedNode& owner)
      : SimulatedExecutor{world.clock_, {}}, node{owner}, world_{world} {}
  ~NodeExecutor() override { std::erase(world_.executors_, this); }

  void start(const std::vector<Actor*>& actors) override {
    SimulatedExecutor::start(actors);
    world_.executors_.push_back(this);
  }

  void run() override {
    while (!halted()) world_.wait(never);
  }

  SimulatedNode& node;
  /// Its share of the choices for the present step.
  std::size_t offered = 0;

private:
  SimulatedWorld& world_;
};

SimulatedNode& SimulatedWorld::add_node() {
  return nodes_.emplace_back(SimulatedNode{.host = "node" + std::to_string(nodes_.size())});
}

void SimulatedWorld::kill(SimulatedNode& node) {
  if (!node.alive) return;
  node.alive = false;
  node.on_death();
}

void SimulatedWorld::run_on(SimulatedNode* node, FunctionRef<void()> work) {
  SimulatedNode* const caller = current_;
  current_ = node;
  try {
    work();
  } catch (...) {
    current_ = caller;
    throw;
  }
  current_ = caller;
}

void SimulatedWorld::schedule(Nanos time, SimulatedNode* node, std::function<void()> event) {
  events_.emplace(time, Event{node, std::move(event)});
}

std::unique_ptr<Executor> SimulatedWorld::make_executor(SimulatedNode& node) {
  return std::make_unique<NodeExecutor>(*this, node);
}

void SimulatedWorld::wait(Nanos deadline) {
  before_step();
  if (!current_->alive) throw Crash{};
  if (run_due_event() || run_actor_step()) return;
  const Nanos next = std::min(next_due(), deadline);
  if (next == never) throw Error{"deadlock: every actor waits, and none for a time."};
  clock_.advance_to(next);
}

bool SimulatedWorld::run_due_event() {
  if (events_.empty() || events_.begin()->first > now()) return false;
  Event event = std::move(events_.begin()->second);
  events_.erase(events_.begin());
  SimulatedNode* const node = event.node;
  if (node != nullptr && !node->alive) return true;
  if (node != nullptr && node->frozen_until > now()) schedule(node->frozen_until, node, std::move(event.happen));
  else run_on(node, event.happen);
  return true;
}

bool SimulatedWorld::run_actor_step() {
  constexpr Nanos longest_step = 60'000;
  std::size_t choices = 0;
  for (NodeExecutor* executor : executors_) {
    const bool runs = executor->node.alive && executor->node.frozen_until <= now();
    executor->offered = runs ? executor->choices() : 0;
    choices += executor->offered;
  }
  if (choices == 0) return false;
  std::size_t chosen = unfair && !random_.one_in(4) ? choices - 1 : random_.index(choices);
  auto owner = executors_.begin();
  for (; chosen >= (*owner)->offered; ++owner) chosen -= (*owner)->offered;
  NodeExecutor& executor = **owner;
  clock_.advance_to(now() + random_.between(0, longest_step));
  run_on(&executor.node, [&] { executor.step(chosen); });
  return true;
}

Nanos SimulatedWorld::next_due() const {
  Nanos next = events_.empty() ? never : events_.begin()->first;
  for (const NodeExecutor* executor : executors_) {
    const SimulatedNode& node = executor->node;
    if (node.alive) next = std::min(next, node.frozen_until > now() ? node.frozen_until : executor->next_alarm());
  }
  return next;
}

}  // namespace weir::detail
