#include "task_state.hpp"

namespace weir::detail {

TaskState::TaskState(Services& services, std::size_t vertex, std::uint32_t instance, ActorMetrics& metrics)
    : services_{services},
      name_{services.plan.stages()[vertex].name},
      self_{services.plan.stages()[vertex].first + instance},
      metrics_{metrics},
      store_{services.stores->make_store()},
      state_{name_, instance, services.plan.stages()[vertex].parallelism, services.plan.stages()[vertex].saved,
             *store_},
      writer_{*store_, *services.environment.files, services.options.checkpoint_dir, services.start.manifest.id.epoch,
              self_} {}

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
    services_.executor.send(self_, self_, message::Stored{0, store_->disk_bytes(), true});
  });
}

void TaskState::after_step() {
  if (!account_) return;
  metrics_.state_memory_bytes = state_.memory_bytes(account_->tight()) + bytes_in_transit_;
  if (!account_->report(metrics_.state_memory_bytes)) return;
  write(true);
  account_->report(metrics_.state_memory_bytes = 0);
}

void TaskState::write(bool evict) {
  const bool awaited = evict || state_.spilled();
  auto changes = std::make_shared<Changes>(state_.take_changes());
  if (evict) state_.evict();
  if (awaited) ++stalls_;
  bytes_in_transit_ += changes->bytes();
  offload([this, changes, awaited] {
    writer_.write(*changes, [&] {
      services_.executor.send(self_, self_, message::Stored{changes->bytes(), store_->disk_bytes(), awaited});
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
  write(false);
  offload([this, savepoint = barrier.savepoint, saved = std::move(saved)]() mutable {
    try {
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
