#include "simulated_workers.hpp"

#include "cluster/src/worker.hpp"

namespace weir::detail {

struct SimulatedWorkers::Process {
  Process(SimulatedWorkers& workers, SimulatedNode& own_node)
      : node{own_node},
        environment{workers.setup_.make_environment(node)},
        networking{workers.network_.networking_for(node)},
        board{workers.setup_.graph->name, workers.world_.clock(), /*checkpointing=*/false},
        worker{{*workers.setup_.graph, workers.setup_.options, environment, networking, board,
                [this, &workers] { workers.ask_for_turn(*this, 0); }}} {}

  SimulatedNode& node;
  Environment environment;
  Networking networking;
  JobBoard board;
  ClusterWorker worker;
  Nanos next_turn = never;
};

SimulatedWorkers::SimulatedWorkers(SimulatedWorld& world, SimulatedNetwork& network, Setup setup)
    : world_{world}, network_{network}, setup_{std::move(setup)}, manager_{world.add_node()} {}

SimulatedWorkers::~SimulatedWorkers() {
  set_count(0);
  world_.kill(manager_);
}

void SimulatedWorkers::set_count(std::size_t count) {
  for (; slots_.size() > count; slots_.pop_back()) remove(slots_.size() - 1);
  slots_.resize(count);
  for (std::size_t slot = 0; slot < count; ++slot) start(slot);
}

SimulatedNode* SimulatedWorkers::any_node() {
  if (slots_.empty()) return nullptr;
  const auto& process = slots_[world_.random().index(slots_.size())];
  return process && process->node.alive ? &process->node : nullptr;
}

void SimulatedWorkers::ask_to_stop(const SimulatedNode& node) {
  for (const auto& process : slots_) {
    if (!process || &process->node != &node) continue;
    process->board.request_stop(JobBoard::Stop::keep_windows);
    ask_for_turn(*process, 0);
  }
}

void SimulatedWorkers::start(std::size_t slot) {
  if (slot >= slots_.size() || slots_[slot]) return;
  SimulatedNode& node = world_.add_node();
  // It may die in the middle of its own step, so it is taken apart in a later one.
  node.on_death = [this, slot, &node] {
    world_.schedule(world_.now(), &manager_, [this, slot, &node] { replace(slot, node); });
  };
  slots_[slot] = std::make_unique<Process>(*this, node);
  ask_for_turn(*slots_[slot], 0);
}

void SimulatedWorkers::ask_for_turn(Process& process, Nanos time) {
  // A worker's own thread is sometimes slow, while its actors and its network go on.
  Random& random = world_.random();
  const Nanos longest_lag = random.one_in(10) ? 20 * nanos_per_milli : nanos_per_milli / 10;
  const Nanos due = std::max(time, world_.now()) + random.between(0, longest_lag);
  if (due >= process.next_turn) return;
  process.next_turn = due;
  world_.schedule(due, &process.node, [this, &process, due] {
    if (process.next_turn == due) turn(process);
  });
}

void SimulatedWorkers::turn(Process& process) {
  process.next_turn = never;
  try {
    const auto next = process.worker.turn();
    if (!next.ended) return ask_for_turn(process, next.wake_at);
  } catch (const Error& error) {
    setup_.on_error(error.what());
  }
  world_.kill(process.node);
}

void SimulatedWorkers::replace(std::size_t slot, const SimulatedNode& dead) {
  const bool still_there = slot < slots_.size() && slots_[slot] && &slots_[slot]->node == &dead;
  if (!still_there) return;
  remove(slot);
  // The job restarts 100 ms after a loss, so this is sometimes in time for that and sometimes causes a rescale.
  const Nanos downtime = world_.random().between(0, 250 * nanos_per_milli);
  world_.schedule(world_.now() + downtime, &manager_, [this, slot] { start(slot); });
}

void SimulatedWorkers::remove(std::size_t slot) {
  auto& process = slots_[slot];
  if (!process) return;
  world_.kill(process->node);
  world_.run_on(&process->node, [&] { process.reset(); });
}

}  // namespace weir::detail
