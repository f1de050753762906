#pragma once

#include "actors/src/attempt.hpp"
#include "simulated_network.hpp"

namespace weir::detail {

/// The worker nodes of a simulation, each a real ClusterWorker. Like a service manager, it replaces one that has
/// ended or died, after a while. They outlast a coordinator, and join the next.
class SimulatedWorkers {
public:
  struct Setup {
    /// It outlives the workers.
    const Graph* graph = nullptr;
    Options options;
    std::function<Environment(SimulatedNode&)> make_environment;
    /// Gets the error with which a worker has ended.
    std::function<void(const std::string&)> on_error;
  };

  SimulatedWorkers(SimulatedWorld& world, SimulatedNetwork& network, Setup setup);
  ~SimulatedWorkers();

  std::size_t count() const { return slots_.size(); }
  /// Starts or kills workers until there are that many.
  void set_count(std::size_t count);

  /// The node of a worker picked at random. Null if there is none, or if that one is down.
  SimulatedNode* any_node();
  /// As a signal does.
  void ask_to_stop(const SimulatedNode& node);

private:
  struct Process;

  void start(std::size_t slot);
  void ask_for_turn(Process& process, Nanos time);
  void turn(Process& process);
  void replace(std::size_t slot, const SimulatedNode& dead);
  void remove(std::size_t slot);

  SimulatedWorld& world_;
  SimulatedNetwork& network_;
  Setup setup_;
  /// Null while a slot's worker is down.
  std::vector<std::unique_ptr<Process>> slots_;
  /// Owns the manager's own events, so that they end with it.
  SimulatedNode& manager_;
};

}  // namespace weir::detail
