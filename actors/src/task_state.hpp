#pragma once

#include "services.hpp"
#include "state/src/state_writer.hpp"

namespace weir::detail {

/// Moves a task's state between its actor, the store and checkpoints. The actor only ever hands over what changed.
class TaskState {
public:
  TaskState(Services& services, const Plan::Stage& stage, ActorId task, ActorMetrics& metrics);

  InstanceState& state() { return state_; }

  /// Once the operator has declared its state. The task is stalled until it is loaded.
  void restore();
  /// Evicts if the budget asks for it.
  void after_step();
  /// Completes `snapshot` in the background, and sends it to the coordinator.
  void save(const Barrier& barrier, InstanceSnapshot snapshot);
  void on_stored(const message::Stored& stored);

  /// Whether the operator must not run, because lookups might miss what is on its way to the store.
  bool stalled() const { return stalls_ > 0; }

private:
  void write_back();
  void evict();
  void store(Changes changes, bool awaited);
  void offload(std::function<void()> work);

  Services& services_;
  const std::string& name_;
  ActorId self_;
  ActorMetrics& metrics_;
  std::unique_ptr<Store> store_;
  InstanceState state_;
  StateWriter writer_;
  std::optional<MemoryBudget::Account> account_;
  std::size_t stalls_ = 0;
  std::uint64_t bytes_in_transit_ = 0;
  /// Touched by the background only. After a failed write the store is not fit to be saved.
  bool broken_ = false;
};

}  // namespace weir::detail
