#pragma once

#include <deque>
#include <map>

#include "actors/src/executor.hpp"
#include "random.hpp"

namespace weir::detail {

/// One process of a simulation, from its start to its death.
struct SimulatedNode {
  std::string host;
  /// A dead node gets no further step. What is left of its present one must have no effect.
  bool alive = true;
  /// Until then it gets no step, as in a long pause of its machine.
  Nanos frozen_until = 0;
  std::function<void()> on_death = [] {};
};

/// Unwinds the stack of a node that dies while it waits.
struct Crash {};

/// The one thread and the one clock that all nodes of a simulation share.
///
/// A step is an event that has fallen due or else, chosen at random, a step of one of the nodes' actors. When there is
/// neither, the clock skips ahead. The coordinator's node is the only one with a call stack: whenever it would block,
/// it calls `wait`, and the whole world takes a step.
class SimulatedWorld {
public:
  explicit SimulatedWorld(Random& random) : random_{random} {}

  /// Called before each step. It may kill nodes, or throw.
  std::function<void()> before_step = [] {};
  /// Mostly takes the newest step. That leaves some actors far behind, which a fair choice seldom does.
  bool unfair = false;

  Random& random() { return random_; }
  const Clock& clock() const { return clock_; }
  Nanos now() const { return clock_.steady(); }
  void set_wall(Millis wall) { clock_.set_wall(wall); }

  SimulatedNode& add_node();
  void kill(SimulatedNode& node);
  /// The node whose code is running; null if it is the outside world's.
  SimulatedNode* current_node() const { return current_; }
  /// Calls `work` as code of `node`.
  void run_on(SimulatedNode* node, FunctionRef<void()> work);

  /// Has `event` happen on `node`, unless that is dead by then. With a null `node` it happens in the outside world.
  void schedule(Nanos time, SimulatedNode* node, std::function<void()> event);
  /// An executor whose actors run on `node`. It must not outlive the world.
  std::unique_ptr<Executor> make_executor(SimulatedNode& node);

  /// Takes one step, or skips to `deadline` at most. Throws Crash if the current node is dead, and Error if nothing
  /// can ever happen again.
  void wait(Nanos deadline);

private:
  class NodeExecutor;
  struct Event {
    SimulatedNode* node;
    std::function<void()> happen;
  };

  bool run_due_event();
  bool run_actor_step();
  Nanos next_due() const;

  Random& random_;
  ManualClock clock_;
  std::deque<SimulatedNode> nodes_;
  SimulatedNode* current_ = nullptr;
  std::multimap<Nanos, Event> events_;
  std::vector<NodeExecutor*> executors_;
};

}  // namespace weir::detail
