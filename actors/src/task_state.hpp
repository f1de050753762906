#pragma once

#include <deque>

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
  /// Evicts if the pool asks for it. Between steps.
  void keep_within_budget();
  /// Completes `snapshot` in the background, and sends it to the coordinator.
  void save(const Barrier& barrier, InstanceSnapshot snapshot);
  void on_stored(const message::Stored& stored);

  /// Whether the operator must not run, because lookups might miss what is on its way to the store.
  bool stalled() const { return stalls_ > 0; }
  /// How large its entries have been on their way to the store. Zero until some have gone.
  std::size_t entry_bytes() const { return entry_bytes_; }

private:
  struct Save {
    StateWriter::Request request;
    message::Saved saved;
  };

  std::size_t report_memory();
  void write_back();
  void end_snapshot();
  void store(Changes changes, bool awaited);
  void stall();
  void write_files(Save save);
  void send_saved(message::Saved saved, StateWriter::Written written);
  /// Runs `work` unless earlier work has failed, and tells the coordinator if it fails.
  std::function<void()> guarded(std::function<void()> work);

  Services& services_;
  const std::string& name_;
  ActorId self_;
  ActorMetrics& metrics_;
  std::unique_ptr<Store> store_;
  InstanceState state_;
  StateWriter writer_;
  std::optional<MemoryPool::Account> account_;
  /// Those that wait for the rest of the changes to be handed over. The operator does not run meanwhile.
  std::deque<Save> waiting_saves_;
  std::size_t stalls_ = 0;
  std::optional<Nanos> snapshot_began_;
  std::size_t entry_bytes_ = 0;
  Nanos stalled_since_ = 0;
  Nanos time_stalled_ = 0;
  std::uint64_t bytes_in_transit_ = 0;
  /// After a failed write the store is not fit to be saved.
  std::atomic<bool> broken_{false};
};

}  // namespace weir::detail
