#include "task_state.hpp"

namespace weir::detail {
namespace {

double in_seconds(Nanos span) { return std::chrono::duration<double>{std::chrono::nanoseconds{span}}.count(); }

}  // namespace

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

std::function<void()> TaskState::guarded(std::function<void()> work) {
  return [this, work = std::move(work)] {
    try {
      if (!broken_) work();
    } catch (...) {
      broken_ = true;
      auto failure = current_failure();
      failure.error = "in " + quote(name_) + ": " + failure.error;
      services_.executor.send(self_, coordinator_id, std::move(failure));
    }
  };
}

void TaskState::restore() {
  state_.check_all_claimed();
  if (!state_.keyed()) return;
  account_.emplace(services_.pool, [doorbell = services_.doorbell, self = self_] { doorbell->ring(self); });
  if (state_.saved() == nullptr) return;
  stall();
  services_.executor.offload(
      self_, guarded([this] {
        const auto restored =
            restore_store(state_, {*services_.start.files, services_.start.folder}, *store_, *services_.stores);
        state_.adopt_store(account_->share());
        writer_.resume(restored, state_.spilled());
        services_.executor.send(self_, self_,
                                message::Stored{.disk_bytes = store_->disk_bytes({}, {}), .awaited = true});
      }));
}

/// Returns how much to evict.
std::size_t TaskState::report_memory() {
  const std::size_t bytes = state_.memory_bytes(account_->take_wanted_estimate());
  state_.backing().memory_share = account_->share();
  metrics_.state_memory_bytes = bytes + bytes_in_transit_;
  metrics_.disk_seconds = state_.backing().read_seconds + in_seconds(time_stalled_);
  return account_->report(bytes);
}

void TaskState::keep_within_budget() {
  if (!account_ || stalled()) return;
  const std::size_t excess = report_memory();
  // Only a step of the operator can free what it holds outside its tables.
  if (excess == 0 || state_.memory_bytes(Estimate::rough) == state_.backing().unevictable_bytes) return;
  if (!state_.spilled()) services_.stores->warn_if_not_on_disk();
  store(state_.evict(excess), /*awaited=*/true);
  report_memory();
}

/// The changes may be as large as the state, so they go in parts. While all state is in memory no lookup reads the
/// store, and the task need not wait for the last of them.
void TaskState::write_back() {
  if (!snapshot_began_) snapshot_began_ = services_.clock().steady();
  auto [changes, all] = state_.take_changes(account_->room_for_changes());
  store(std::move(changes), /*awaited=*/!all || state_.spilled());
  if (!all) return;
  for (Save& save : waiting_saves_) write_files(std::move(save));
  waiting_saves_.clear();
  if (!stalled()) end_snapshot();
}

void TaskState::end_snapshot() {
  if (!snapshot_began_) return;
  const double took = in_seconds(services_.clock().steady() - *std::exchange(snapshot_began_, std::nullopt));
  metrics_.longest_snapshot_seconds = std::max(metrics_.longest_snapshot_seconds, took);
}

void TaskState::stall() {
  if (!stalled()) stalled_since_ = services_.clock().steady();
  ++stalls_;
}

void TaskState::store(Changes changes, bool awaited) {
  if (awaited) stall();
  const std::size_t bytes = changes.bytes();
  bytes_in_transit_ += bytes;
  entry_bytes_ = std::max(entry_bytes_, changes.mean_bytes());
  services_.pool.note_entry_size(entry_bytes_);
  const auto tell_task = [this, bytes, awaited] {
    const message::Stored stored{.changed_bytes = bytes, .disk_bytes = store_->disk_bytes({}, {}), .awaited = awaited};
    services_.executor.send(self_, self_, stored);
  };
  const auto shared = std::make_shared<Changes>(std::move(changes));
  services_.executor.offload(self_, guarded([this, shared, spilled = state_.spilled(), tell_task] {
                               writer_.write(std::move(*shared), spilled, tell_task);
                             }));
}

void TaskState::on_stored(const message::Stored& stored) {
  bytes_in_transit_ -= stored.changed_bytes;
  metrics_.state_disk_bytes = stored.disk_bytes;
  if (stored.awaited) --stalls_;
  if (!stored.awaited || stalled()) return;
  time_stalled_ += services_.clock().steady() - stalled_since_;
  if (waiting_saves_.empty()) end_snapshot();
  else write_back();
}

void TaskState::save(const Barrier& barrier, InstanceSnapshot snapshot) {
  message::Saved saved{self_, barrier.id.number, std::move(snapshot)};
  if (barrier.saves) state_.describe(saved.snapshot);
  if (!barrier.saves || !state_.keyed()) return services_.executor.send(self_, coordinator_id, std::move(saved));
  waiting_saves_.push_back({{.full = barrier.full, .savepoint = barrier.savepoint}, std::move(saved)});
  if (!stalled()) write_back();
}

void TaskState::write_files(Save save) {
  const Nanos timeout = services_.clock().steady() + nanos(services_.options.checkpoint_timeout);
  auto finish = [this, timeout, saved = std::move(save.saved)](StateWriter::Cut cut) mutable {
    // The coordinator has given it up. Behind slow storage such snapshots would pile up, each holding its files.
    if (cut.snapshot != nullptr && services_.clock().steady() > timeout) return;
    send_saved(std::move(saved), writer_.finish(std::move(cut), services_.cancelled));
  };
  auto take_cut = [this, finish = std::move(finish), request = std::move(save.request)]() mutable {
    StateWriter::Cut cut = writer_.cut(std::move(request));
    if (cut.snapshot == nullptr) return finish(std::move(cut));
    auto copy = [finish = std::move(finish), cut = std::move(cut)]() mutable { finish(std::move(cut)); };
    services_.executor.offload_transfer(self_, guarded(std::move(copy)));
  };
  services_.executor.offload(self_, guarded(std::move(take_cut)));
}

void TaskState::send_saved(message::Saved saved, StateWriter::Written written) {
  saved.snapshot.files = std::move(written.checkpoint);
  saved.savepoint_files = std::move(written.savepoint);
  saved.next_sequence = written.next_sequence;
  saved.written_bytes = written.bytes;
  saved.error = std::move(written.error);
  services_.executor.send(self_, coordinator_id, std::move(saved));
}

}  // namespace weir::detail
