#include "task_state.hpp"

namespace weir::detail {

TaskState::TaskState(Services& services, const Plan::Stage& stage, ActorId task, ActorMetrics& metrics)
    : services_{services},
      name_{stage.name},
      self_{task},
      metrics_{metrics},
      store_{services.stores->make_store()},
      state_{name_, task - stage.first, stage.parallelism, stage.saved, *store_, services.options.allow_dropped_state},
      writer_{*store_, *services.environment.files, services.options.checkpoint_dir, services.start.manifest.id.epoch,
              self_} {
  state_.saved_at = millis(services.start.manifest.taken);
}

void TaskState::offload(std::function<void()> work) {
  services_.executor.offload(self_, [this, work = std::move(work)] {
    try {
      if (!broken_) work();
    } catch (...) {
      broken_ = true;
      auto failure = current_failure();
      failure.error = "in " + quote(name_) + ": " + failure.error;
      services_.executor.send(self_, coordinator_id, std::move(failure));
    }
  });
}

void TaskState::restore() {
  state_.check_all_claimed();
  if (!state_.keyed()) return;
  account_.emplace(services_.budget);
  if (state_.saved() == nullptr) return;
  ++stalls_;
  offload([this] {
    writer_.restore(state_, *services_.start.files, services_.start.folder);
    state_.adopt_store(account_->share() / 2);
    services_.executor.send(self_, self_, message::Stored{.disk_bytes = store_->disk_bytes(), .awaited = true});
  });
}

void TaskState::after_step() {
  if (!account_) return;
  metrics_.state_memory_bytes = state_.memory_bytes(account_->tight()) + bytes_in_transit_;
  if (!account_->report(metrics_.state_memory_bytes)) return;
  evict();
  metrics_.state_memory_bytes = 0;
  account_->report(0);
}

/// While all state is in memory no lookup reads the store, so the task need not wait for it.
void TaskState::write_back() {
  const bool awaited = state_.spilled();
  store(state_.take_changes(), awaited);
}

void TaskState::evict() {
  Changes changes = state_.take_changes();
  state_.evict();
  store(std::move(changes), /*awaited=*/true);
}

void TaskState::store(Changes changes, bool awaited) {
  if (awaited) ++stalls_;
  bytes_in_transit_ += changes.bytes();
  offload([this, shared = std::make_shared<Changes>(std::move(changes)), awaited] {
    writer_.write(*shared, [&] {
      const message::Stored stored{
          .changed_bytes = shared->bytes(), .disk_bytes = store_->disk_bytes(), .awaited = awaited};
      services_.executor.send(self_, self_, stored);
    });
  });
}

void TaskState::on_stored(const message::Stored& stored) {
  bytes_in_transit_ -= stored.changed_bytes;
  metrics_.state_disk_bytes = stored.disk_bytes;
  if (stored.awaited) --stalls_;
}

void TaskState::save(const Barrier& barrier, InstanceSnapshot snapshot) {
  message::Saved saved{self_, barrier.id.number, std::move(snapshot)};
  if (barrier.saves) state_.describe(saved.snapshot);
  if (!barrier.saves || !state_.keyed()) return services_.executor.send(self_, coordinator_id, std::move(saved));
  write_back();
  offload([this, full = barrier.full, savepoint = barrier.savepoint, saved = std::move(saved)]() mutable {
    try {
      if (full) writer_.start_new_chain();
      if (!services_.options.checkpoint_dir.empty()) saved.snapshot.files = writer_.checkpoint();
      if (!savepoint.empty()) saved.savepoint_files = writer_.write_full(*services_.environment.files, savepoint);
    } catch (const Error& error) {
      saved.error = error.what();
    }
    saved.next_sequence = writer_.next_sequence();
    saved.written_bytes = writer_.take_written_bytes();
    services_.executor.send(self_, coordinator_id, std::move(saved));
  });
}

}  // namespace weir::detail
