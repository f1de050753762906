#include "coordinator.hpp"

#include <fmt/format.h>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

Nanos nanos(Duration duration) { return duration.count() * nanos_per_milli; }

}  // namespace

Coordinator::Coordinator(Services& services)
    : services_{services},
      last_number_{services.start.manifest.id.number},
      next_due_{services.clock().steady() + nanos(services.options.checkpoint_interval)} {
  for (const auto& stage : services.plan.stages()) {
    for (ActorId id = stage.first; stage.group && id < stage.first + stage.parallelism; ++id)
      groups_[*stage.group][id] = {};
  }
}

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
  std::visit(
      Overloaded{[&](message::Started&) {
                   if (++started_ == tasks()) services_.board.set_state(JobState::running);
                 },
                 [&](message::Saved& saved) { on_saved(std::move(saved)); },
                 [&](message::Published& published) { on_published(published); },
                 [&](message::Committed& committed) { on_committed(committed.checkpoint); },
                 [&](message::Finished&) { ++finished_; }, [&](message::Progress& progress) { on_progress(progress); },
                 [&](message::Failed& failure) { end(Outcome::Kind::failed, std::move(failure)); }, [](auto&) {}},
      message);
}

Actor::Next Coordinator::turn() {
  if (!outcome_ && services_.board.stop_requested() == JobBoard::Stop::cancel)
    end(Outcome::Kind::failed, {"the job was cancelled; output since the last checkpoint is not committed"});
  if (outcome_ || started_ < tasks()) return {};
  const Nanos now = services_.clock().steady();
  watch_rounds(now);
  const Nanos next_start = outcome_ ? never : start_rounds(now);
  return {false, std::min(next_start, watch_rounds(now))};
}

/// Hurries and times out the rounds that are due for it, and returns when the next one is.
Nanos Coordinator::watch_rounds(Nanos now) {
  Nanos next = never;
  std::vector<std::uint64_t> expired;
  for (auto& [number, round] : rounds_) {
    if (round.publishing || !round.barrier.saves) continue;
    if (!round.hurried && !round.barrier.aligned) {
      const Nanos due = round.started + nanos(services_.options.unaligned_after);
      round.hurried = now >= due;
      if (round.hurried) to_all(message::Hurry{number});
      else next = std::min(next, due);
    }
    const Nanos deadline = round.started + nanos(services_.options.checkpoint_timeout);
    if (now >= deadline) expired.push_back(number);
    else next = std::min(next, deadline);
  }
  for (const auto number : expired)
    abandon(number,
            "it took longer than --checkpoint-timeout, " + format_duration(services_.options.checkpoint_timeout));
  return next;
}

Nanos Coordinator::start_rounds(Nanos now) {
  const auto stop = services_.board.stop_requested();
  if (stop != JobBoard::Stop::no && services_.board.state() == JobState::running)
    services_.board.set_state(JobState::stopping);
  if (stop == JobBoard::Stop::drain && !services_.plan.rescale_pending() && !std::exchange(draining_, true))
    to_sources(message::Drain{});

  auto ends = [&]() -> std::optional<Outcome::Kind> {
    if (services_.plan.rescale_pending()) return Outcome::Kind::rescaling;
    if (finished_ == tasks()) return Outcome::Kind::finished;
    if (stop == JobBoard::Stop::keep_windows) return Outcome::Kind::stopped;
    if (stop == JobBoard::Stop::no && services_.board.rescale_wanted()) return Outcome::Kind::rescaling;
    return std::nullopt;
  }();
  if (ends) to_sources(message::Pause{});

  const bool exclusive =
      std::ranges::any_of(rounds_, [](const auto& entry) { return entry.second.ends || entry.second.savepoint; });
  if (exclusive) return never;
  if (rounds_.empty()) {
    auto savepoint = ends == Outcome::Kind::rescaling ? std::nullopt : services_.board.take_savepoint_request();
    if (savepoint && savepoint->stop && !ends) {
      ends = Outcome::Kind::stopped;
      to_sources(message::Pause{});
    }
    if (ends || savepoint) {
      start_round(ends, std::move(savepoint));
      return never;
    }
  }
  if (ends || rounds_.size() >= services_.options.checkpoints_in_flight) return never;
  if (now < next_due_) return next_due_;
  start_round({}, {});
  return next_due_;
}

void Coordinator::start_round(std::optional<Outcome::Kind> ends, std::optional<SavepointRequest> savepoint) {
  const auto& start = services_.start.manifest;
  Round& round = rounds_[++last_number_];
  round.barrier = {{start.id.epoch, last_number_},
                   services_.folder != nullptr || savepoint,
                   savepoint || ends == Outcome::Kind::rescaling || services_.folder == nullptr,
                   ends.has_value()};
  round.started = services_.clock().steady();
  round.metrics = {.id = round.barrier.id,
                   .started = timestamp(services_.clock().wall()),
                   .savepoint = savepoint.has_value(),
                   .in_progress = true};
  round.ends = ends;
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

void Coordinator::on_saved(message::Saved saved) {
  const auto found = rounds_.find(saved.checkpoint);
  if (found == rounds_.end()) return;
  if (!saved.error.empty()) return abandon(saved.checkpoint, saved.error);
  Round& round = found->second;
  round.saved.emplace(saved.task, std::move(saved));
  if (round.saved.size() == tasks()) publish(round);
}

Manifest Coordinator::manifest_of(Round& round, bool for_savepoint) const {
  const auto& start = services_.start.manifest;
  const Plan& plan = services_.plan;
  Manifest manifest{plan.graph().name,     start.run,      round.barrier.id,
                    round.metrics.started, for_savepoint,  round.ends == Outcome::Kind::finished,
                    start.origin_run,      start.origin_id};
  for (std::size_t vertex = 0; vertex < plan.stages().size(); ++vertex) {
    const auto& stage = plan.stages()[vertex];
    auto& op = manifest.operators.emplace_back(
        OperatorSnapshot{stage.name, plan.graph().vertices[vertex].signature, plan.wiring(vertex)});
    for (ActorId id = stage.first; id < stage.first + stage.parallelism; ++id) {
      auto& saved = round.saved.at(id);
      if (for_savepoint) op.instances.emplace_back(saved.snapshot).files = saved.savepoint_files;
      else op.instances.push_back(std::move(saved.snapshot));
    }
  }
  return manifest;
}

void Coordinator::publish(Round& round) {
  round.publishing = true;
  const auto number = round.barrier.id.number;
  if (!round.barrier.saves) return on_published({number});
  std::optional<Manifest> savepoint;
  if (round.savepoint) savepoint = manifest_of(round, true);
  auto manifest = manifest_of(round, false);
  std::map<std::uint64_t, std::uint64_t> next_sequences;
  for (const auto& [id, saved] : round.saved) {
    next_sequences[id] = saved.next_sequence;
    round.metrics.written_bytes += saved.written_bytes;
  }
  for (const auto& file : savepoint.value_or(Manifest{}).files()) round.metrics.written_bytes += file.bytes;
  for (const auto& file : (savepoint ? *savepoint : manifest).files()) round.metrics.total_bytes += file.bytes;
  round.metrics.unaligned = manifest.unaligned();

  services_.executor.offload(
      coordinator_id, [&services = services_, number, path = round.barrier.savepoint, savepoint = std::move(savepoint),
                       manifest = std::move(manifest), next_sequences] {
        message::Published published{number, to_bytes(manifest).size()};
        try {
          if (services.folder != nullptr) services.folder->publish(manifest);
        } catch (...) {
          auto failure = current_failure();
          if (!failure.transient) return services.executor.send(coordinator_id, coordinator_id, std::move(failure));
          published.error = failure.error;
        }
        try {
          if (savepoint && published.error.empty()) publish_savepoint(*services.environment.files, path, *savepoint);
        } catch (const Error& error) {
          published.error = error.what();
        }
        try {
          if (services.folder != nullptr && published.error.empty()) services.folder->collect_garbage(next_sequences);
        } catch (const Error& error) {
          log(LogLevel::warning, std::string{"old checkpoint files are left for next time: "} + error.what());
        }
        services.executor.send(coordinator_id, coordinator_id, std::move(published));
      });
}

void Coordinator::on_published(const message::Published& published) {
  if (!published.error.empty()) return abandon(published.checkpoint, published.error);
  Round& round = rounds_.at(published.checkpoint);
  round.published = true;
  round.metrics.written_bytes += published.manifest_bytes;
  round.metrics.total_bytes += published.manifest_bytes;
  progressed_ = true;
  to_all(message::Commit{round.barrier.id});
}

void Coordinator::on_committed(std::uint64_t number) {
  if (++rounds_.at(number).commits < tasks()) return;
  // A task that is told of two checkpoints at once commits both, and answers for the later.
  const auto ends = rounds_.at(number).ends;
  while (!rounds_.empty() && rounds_.begin()->first <= number) {
    conclude(rounds_.begin()->second, {});
    rounds_.erase(rounds_.begin());
  }
  if (ends) end(*ends);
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

/// Its barriers still flow, and what it prepared is committed with the next checkpoint that completes.
void Coordinator::abandon(std::uint64_t number, const std::string& error) {
  constexpr int most_failed_endings = 3;
  const auto found = rounds_.find(number);
  if (found == rounds_.end()) return;
  Round round = std::move(found->second);
  rounds_.erase(found);
  log(LogLevel::warning, fmt::format("{} {} failed: {}", round.savepoint ? "savepoint" : "checkpoint", number, error));
  conclude(round, error);
  if (!round.ends) return;
  if (round.savepoint) to_sources(message::Pause{false});
  else if (++failed_endings_ == most_failed_endings)
    end(Outcome::Kind::failed, {"the last checkpoint failed: " + error, true});
}

void Coordinator::on_progress(const message::Progress& progress) {
  for (auto& [group, sources] : groups_) {
    if (!sources.contains(progress.task)) continue;
    sources[progress.task] = progress.progress;
    GroupProgress slowest{max_time, max_time};
    for (const auto& [id, source] : sources) {
      if (source.backlogged) slowest.backlogged = std::min(slowest.backlogged, source.watermark);
      if (source.active) slowest.active = std::min(slowest.active, source.watermark);
    }
    if (slowest == std::exchange(told_[group], slowest)) continue;
    for (const auto& [id, source] : sources) services_.executor.send(coordinator_id, id, slowest);
  }
}

void Coordinator::end(Outcome::Kind kind, message::Failed failure) {
  outcome_ = {kind, std::move(failure), progressed_};
  services_.cancelled = true;
  services_.executor.halt();
}

void Coordinator::close() {
  for (auto& [number, round] : rounds_) {
    if (round.savepoint) round.savepoint->done({}, "the job failed first");
  }
}

}  // namespace weir::detail
