#include "coordinator.hpp"

#include <fmt/format.h>

#include "core/src/invariant.hpp"
#include "publication.hpp"

namespace weir::detail {

Coordinator::Coordinator(Services& services)
    : services_{services},
      source_groups_{services.plan, services.executor},
      start_gates_{services.plan, services.executor},
      last_number_{services.start.manifest.id.number},
      next_due_{services.clock().steady() + nanos(services.options.checkpoint_interval)} {}

void Coordinator::to_all(const auto& message) {
  for (ActorId id = 1; id <= tasks(); ++id) services_.executor.send(coordinator_id, id, message);
}

void Coordinator::to_sources(const auto& message) {
  const auto& stages = services_.plan.stages();
  for (std::size_t vertex = 0; vertex < stages.size(); ++vertex) {
    if (!services_.plan.graph().vertices[vertex].inputs.empty()) continue;
    for (ActorId i = 0; i < stages[vertex].parallelism; ++i)
      services_.executor.send(coordinator_id, stages[vertex].first + i, message);
  }
}

void Coordinator::receive(Message message) {
  if (outcome_) return;
  const Overloaded handlers{
      [&](message::Started&) { on_started(); },
      [&](message::Saved& saved) { on_saved(std::move(saved)); },
      [&](message::Published& published) { on_published(published); },
      [&](message::Committed& committed) { on_committed(committed.checkpoint); },
      [&](message::Finished&) { ++finished_; },
      [&](message::Progress& report) { source_groups_.on_progress(report.task, report.progress); },
      [&](message::InputEnded& input) { start_gates_.on_input_ended(input); },
      [&](message::AtPresentEnd&) { on_present_end(); },
      [&](message::Failed& failure) { end(Outcome::Kind::failed, std::move(failure)); },
      [](auto&) {},
  };
  try {
    std::visit(handlers, message);
  } catch (...) {
    end(Outcome::Kind::failed, current_failure());
  }
}

void Coordinator::on_started() {
  ++started_;
  if (started_ == tasks()) services_.board.set_state(JobState::running);
}

void Coordinator::on_present_end() {
  ActorId sources = 0;
  for (std::size_t vertex = 0; vertex < services_.plan.stages().size(); ++vertex) {
    if (services_.plan.graph().vertices[vertex].inputs.empty()) sources += services_.plan.stages()[vertex].parallelism;
  }
  ++at_present_end_;
  if (at_present_end_ == sources) services_.board.request_stop(JobBoard::Stop::keep_windows);
}

Actor::Next Coordinator::turn() {
  try {
    return run_rounds();
  } catch (...) {
    end(Outcome::Kind::failed, current_failure());
    return {};
  }
}

Actor::Next Coordinator::run_rounds() {
  if (!outcome_ && services_.board.stop_requested() == JobBoard::Stop::cancel)
    end(Outcome::Kind::failed, {"the job was cancelled; output since the last checkpoint is not committed"});
  if (outcome_ || started_ < tasks()) return {};
  const Nanos now = services_.clock().steady();
  // A round that times out makes room for the next, which has deadlines of its own.
  watch_rounds(now);
  const Nanos next_start = outcome_ ? never : start_due_round(now);
  return {.wake_at = std::min(next_start, watch_rounds(now))};
}

void Coordinator::follow_stop_request(JobBoard::Stop stop) {
  if (stop != JobBoard::Stop::no && services_.board.state() == JobState::running)
    services_.board.set_state(JobState::stopping);
  // With a rescale pending, the drain is left to the next attempt.
  if (stop != JobBoard::Stop::drain || draining_ || services_.plan.rescale_pending()) return;
  draining_ = true;
  to_sources(message::Drain{});
}

std::optional<Outcome::Kind> Coordinator::wanted_ending(JobBoard::Stop stop) const {
  if (services_.plan.rescale_pending()) return Outcome::Kind::rescaling;
  if (finished_ == tasks()) return Outcome::Kind::finished;
  if (stop == JobBoard::Stop::keep_windows) return Outcome::Kind::stopped;
  if (stop == JobBoard::Stop::no && services_.board.rescale_wanted()) return Outcome::Kind::rescaling;
  return std::nullopt;
}

/// Returns when the next round is due, or `never` if that depends on a message.
Nanos Coordinator::start_due_round(Nanos now) {
  const auto stop = services_.board.stop_requested();
  follow_stop_request(stop);
  auto ending = wanted_ending(stop);
  if (ending) to_sources(message::Pause{.paused = true});

  if (rounds_.empty()) {
    // A savepoint waits for the attempt after a rescale.
    auto savepoint = ending == Outcome::Kind::rescaling ? std::nullopt : services_.board.take_savepoint_request();
    if (savepoint && savepoint->stop && !ending) {
      ending = Outcome::Kind::stopped;
      to_sources(message::Pause{.paused = true});
    }
    if (ending || savepoint) {
      start_round(ending, std::move(savepoint));
      return never;
    }
  }

  const bool one_runs_alone = std::ranges::any_of(rounds_, [](const auto& entry) { return entry.second.runs_alone(); });
  if (ending || one_runs_alone || rounds_.size() >= services_.options.checkpoints_in_flight) return never;
  if (now >= next_due_) start_round(std::nullopt, std::nullopt);
  return next_due_;
}

void Coordinator::start_round(std::optional<Outcome::Kind> ending, std::optional<SavepointRequest> savepoint) {
  const auto& start = services_.start.manifest;
  const bool has_folder = services_.folder != nullptr;
  const bool for_another_parallelism = savepoint || ending == Outcome::Kind::rescaling;
  // All that was read is then processed, and the live run may be another job.
  const bool hands_over = ending && services_.options.keep_open;
  ++last_number_;
  Round& round = rounds_[last_number_];
  round.barrier = {.id = {start.id.epoch, last_number_},
                   .saves = has_folder || savepoint,
                   .must_align = for_another_parallelism || hands_over || !has_folder,
                   .last = ending.has_value(),
                   .full = state_file_gone_};
  round.draining = draining_ || start.draining;
  round.started = services_.clock().steady();
  round.metrics = {.id = round.barrier.id,
                   .started = timestamp(services_.clock().wall()),
                   .savepoint = savepoint.has_value(),
                   .in_progress = true};
  round.ending = ending;
  round.savepoint = std::move(savepoint);
  next_due_ = round.started + nanos(services_.options.checkpoint_interval);
  if (round.barrier.saves) services_.board.note_checkpoint(round.metrics);
  if (round.savepoint) {
    round.barrier.savepoint =
        fmt::format("{}/savepoint-{}-{}-{}", round.savepoint->folder, start.run, start.id.epoch, last_number_);
    try {
      services_.environment.files->make_folder(round.barrier.savepoint);
    } catch (const Error& error) {
      services_.doorbell->ring(coordinator_id);
      return abandon(last_number_, error.what());
    }
  }
  to_sources(round.barrier);
}

/// Hurries and times out the rounds that are due for it, and returns when the next one is.
Nanos Coordinator::watch_rounds(Nanos now) {
  const Options& options = services_.options;
  Nanos next = never;
  std::vector<std::uint64_t> timed_out;
  for (auto& [number, round] : rounds_) {
    if (round.phase != Round::Phase::collecting || !round.barrier.saves) continue;
    if (!round.hurried && !round.barrier.must_align) {
      const Nanos due = round.started + nanos(options.unaligned_after);
      round.hurried = now >= due;
      if (round.hurried) to_all(message::Hurry{number});
      else next = std::min(next, due);
    }
    const Nanos deadline = round.started + nanos(options.checkpoint_timeout);
    if (now >= deadline) timed_out.push_back(number);
    else next = std::min(next, deadline);
  }
  for (const auto number : timed_out)
    abandon(number, "it took longer than --checkpoint-timeout, " + format_duration(options.checkpoint_timeout));
  return next;
}

void Coordinator::on_saved(message::Saved saved) {
  const auto found = rounds_.find(saved.checkpoint);
  if (found == rounds_.end()) return;  // It was abandoned.
  if (!saved.error.empty()) return abandon(saved.checkpoint, saved.error);
  Round& round = found->second;
  const ActorId task = saved.task;
  invariant(!round.saved.contains(task), "a task takes one snapshot for each checkpoint");
  round.saved.emplace(task, std::move(saved));
  if (round.saved.size() == tasks()) publish(round);
}

void Coordinator::publish(Round& round) {
  round.phase = Round::Phase::publishing;
  if (!round.barrier.saves) return on_published({.checkpoint = round.barrier.id.number});

  const auto& start = services_.start.manifest;
  Manifest head{.job = services_.plan.graph().name,
                .run = start.run,
                .id = round.barrier.id,
                .taken = round.metrics.started,
                .finished = round.ending == Outcome::Kind::finished,
                .origin_run = start.origin_run,
                .origin_id = start.origin_id,
                .draining = round.draining,
                .amendments = start.amendments};
  auto publication = Publication::of(services_.plan, std::move(head), round.barrier, round.saved);

  auto& metrics = round.metrics;
  const Manifest& shown = publication.savepoint ? *publication.savepoint : publication.checkpoint;
  for (const auto& file : shown.files()) metrics.total_bytes += file.bytes;
  for (const auto& [task, saved] : round.saved) metrics.written_bytes += saved.written_bytes;
  if (publication.savepoint) metrics.written_bytes += metrics.total_bytes;
  metrics.unaligned = shown.unaligned();

  services_.executor.offload(coordinator_id, [&services = services_, publication = std::move(publication)] {
    try {
      services.executor.send(coordinator_id, coordinator_id,
                             publication.write(services.folder, *services.environment.files));
    } catch (...) {
      services.executor.send(coordinator_id, coordinator_id, current_failure());
    }
  });
}

void Coordinator::on_published(const message::Published& published) {
  if (published.state_file_gone) state_file_gone_ = true;
  if (!published.error.empty()) return abandon(published.checkpoint, published.error);
  Round& round = rounds_.at(published.checkpoint);
  if (round.barrier.full) state_file_gone_ = false;
  round.phase = Round::Phase::committing;
  round.metrics.written_bytes += published.manifest_bytes;
  round.metrics.total_bytes += published.manifest_bytes;
  progressed_ = true;
  to_all(message::Commit{round.barrier.id});
}

void Coordinator::on_committed(std::uint64_t number) {
  Round& round = rounds_.at(number);
  invariant(round.phase == Round::Phase::committing, "output is committed only after its checkpoint is published");
  ++round.commits;
  if (round.commits < tasks()) return;
  // A task that is told of two checkpoints at once commits both, and answers for the later. So this ends both.
  const auto ending = round.ending;
  FileSystem& files = *services_.environment.files;
  if (round.savepoint) note_committed(files, round.barrier.savepoint, round.barrier.id);
  if (ending && services_.folder != nullptr) note_committed(files, services_.options.checkpoint_dir, round.barrier.id);
  while (!rounds_.empty() && rounds_.begin()->first <= number) {
    conclude(rounds_.begin()->second, {});
    rounds_.erase(rounds_.begin());
  }
  if (ending) end(*ending);
}

void Coordinator::conclude(Round& round, const std::string& error) {
  const Nanos now = services_.clock().steady();
  next_due_ = std::max(next_due_, now + nanos(services_.options.checkpoint_pause));
  round.metrics.in_progress = false;
  round.metrics.duration = Duration{(now - round.started) / nanos_per_milli};
  round.metrics.error = error;
  if (round.barrier.saves) services_.board.note_checkpoint(round.metrics);
  if (round.savepoint) round.savepoint->done(error.empty() ? round.barrier.savepoint : "", error);
}

void Coordinator::abandon(std::uint64_t number, const std::string& error) {
  constexpr int most_failed_last_rounds = 3;
  const auto found = rounds_.find(number);
  if (found == rounds_.end()) return;
  Round round = std::move(found->second);
  rounds_.erase(found);
  log(LogLevel::warning, fmt::format("{} {} failed: {}", round.savepoint ? "savepoint" : "checkpoint", number, error));
  conclude(round, error);
  if (!round.ending) return;
  if (round.hurried) to_all(message::GoOn{number});
  // The job was to stop at that savepoint only, so without it the job goes on.
  if (round.savepoint) return to_sources(message::Pause{.paused = false});
  ++failed_last_rounds_;
  if (failed_last_rounds_ == most_failed_last_rounds)
    end(Outcome::Kind::failed, {.error = "the last checkpoint failed: " + error, .transient = true});
}

void Coordinator::end(Outcome::Kind kind, message::Failed failure) {
  outcome_ = {.kind = kind, .failure = std::move(failure), .progressed = progressed_};
  services_.cancelled = true;
  services_.executor.halt();
}

void Coordinator::close() {
  for (auto& [number, round] : rounds_) {
    if (round.savepoint) round.savepoint->done({}, "the job failed first");
  }
}

}  // namespace weir::detail
