#include "task.hpp"

#include "core/src/invariant.hpp"
#include "core/src/log.hpp"
#include "operators/src/source_operator.hpp"
#include "ordered_loops.hpp"
#include "restored_metrics.hpp"

namespace weir::detail {
namespace {

constexpr Nanos turn_budget = nanos_per_milli;
/// A source waits this long between its steps, which lets the others free what they hold.
constexpr Nanos pause_when_memory_is_short = 5 * nanos_per_milli;
/// A busy task flushes after this many steps' worth of work, so that a channel with few records is not starved.
constexpr std::size_t steps_between_flushes = 32;

std::optional<Duration> checkpoint_interval_of(const Options& options) {
  if (options.checkpoint_dir.empty()) return std::nullopt;
  return options.checkpoint_interval;
}

std::vector<RecordType> port_types_of(const Vertex& vertex) {
  std::vector<RecordType> types;
  std::ranges::transform(vertex.ports, std::back_inserter(types), &PortSpec::type);
  return types;
}

}  // namespace

Task::Task(Services& services, ActorId self, std::shared_ptr<MetricsCell> cell)
    : services_{services},
      vertex_{services.plan.graph().vertices[services.plan.stage_of(self)]},
      stage_{services.plan.stages()[services.plan.stage_of(self)]},
      self_{self},
      cell_{std::move(cell)},
      metrics_{restored_metrics(stage_, services.plan.instance_of(self))},
      inlets_{services.plan, services.options.credits, self, services.executor, metrics_},
      outlets_{services.plan, services.options, self, services.executor, metrics_, services.memory.flow},
      state_{services, stage_, self, metrics_},
      context_{.name = stage_.name,
               .instance = services.plan.instance_of(self),
               .parallelism = stage_.parallelism,
               .run = services.start.manifest.run,
               .start = services.start.manifest.id,
               .checkpoint_interval = checkpoint_interval_of(services.options),
               .state = state_.state(),
               .metrics = metrics_,
               .clock = services.clock(),
               .files = services.environment.files,
               .cancelled = services.cancelled,
               .ports = outlets_.make_ports(),
               .wake = [doorbell = services.doorbell, self] { doorbell->ring(self); },
               .publish_metrics = [this] { cell_->publish(metrics_); },
               .queue_bytes = services.memory.queue_bytes,
               .repeatable = services.plan.repeatable(),
               .language = services.plan.graph().language_of(vertex_)},
      recent_rows_{context_, port_types_of(vertex_)},
      aligner_{inlets_, services.clock(), metrics_},
      input_loop_{make_input_loop(services.plan, services.plan.stage_of(self), inlets_, context_)},
      step_size_{services.options.batch_size} {
  context_.recent_rows = &recent_rows_;
  if (vertex_.inputs.empty()) {
    const bool input_was_ending = services.start.manifest.finished || services.start.manifest.draining;
    const SourceLoop::Start start{.paused = services.plan.rescale_pending(),
                                  .draining = vertex_.source && input_was_ending && !services.plan.rescale_pending(),
                                  .in_group = stage_.group.has_value(),
                                  .may_block = vertex_.blocking,
                                  .gated = !stage_.starts_after.empty()};
    source_loop_.emplace(start, [this](SourceProgress progress) {
      tell_coordinator(message::Progress{self_, std::move(progress)});
    });
  }
  if (stage_.opens_gates) {
    input_loop_->on_edge_ended = [this](std::size_t edge) {
      tell_coordinator(message::InputEnded{self_, static_cast<std::uint32_t>(edge)});
    };
  }
  if (vertex_.commits_for_sink) aligner_.always_align();
  if (stage_.saved != nullptr) restore_progress(*stage_.saved);
  cell_->publish(metrics_);
}

void Task::restore_progress(const OperatorSnapshot& saved) {
  const auto& formers = saved.instances;
  if (stage_.same_layout) input_loop_->restore(formers[context_.instance]);
  else input_loop_->restore_rearranged(formers);
}

void Task::receive(Message message) {
  try {
    metrics_stale_ = true;
    if (phase_ != Phase::failed) take_note(message);
  } catch (...) {
    fail();
  }
}

void Task::take_note(Message& message) {
  const Overloaded handlers{
      [&](message::OnChannel& item) { inlets_.receive(std::move(item)); },
      [&](message::Credit& credit) { outlets_.on_credit(std::move(credit)); },
      [&](message::Wake&) { input_loop_->wake(); },
      [&](message::Stored& stored) { state_.on_stored(stored); },
      [&](Barrier& barrier) { aligner_.request(std::move(barrier)); },
      [&](message::GoOn& go_on) { aligner_.go_on_after(go_on.checkpoint); },
      [&](message::Hurry& hurry) {
        aligner_.hurry(hurry.checkpoint);
        outlets_.hurry(hurry.checkpoint);
      },
      [&](message::Commit& commit) { to_commit_ = commit.id; },
      [&](message::Pause& pause) { source_loop().set_paused(pause.paused); },
      [&](message::MayStart&) { source_loop().let_start(); },
      [&](message::Drain&) { source_loop().drain(); },
      [&](GroupProgress& progress) { source_loop().on_group_progress(std::move(progress)); },
      [](auto&) { throw Error{"a message for the coordinator reached an operator."}; },
  };
  std::visit(handlers, message);
}

SourceLoop& Task::source_loop() {
  invariant(source_loop_.has_value(), "a message for a source reaches a source");
  return *source_loop_;
}

Actor::Next Task::turn() {
  if (phase_ == Phase::failed) return {};
  const LogScope scope{services_.plan.graph().name};
  try {
    if (phase_ == Phase::created) open();
    if (phase_ == Phase::restoring) {
      if (state_.stalled()) return {};
      start();
    }
    Next next;
    if (vertex_.around_turn == nullptr) next = work();
    else vertex_.around_turn([&] { next = work(); });
    if (metrics_stale_ && services_.clock().steady() >= next_publish_) {
      // The windows' metrics then lag no more than ours.
      outlets_.release_partials();
      publish_metrics();
    }
    if (metrics_stale_) next.wake_at = std::min(next.wake_at, next_publish_);
    return next;
  } catch (...) {
    fail();
    return {};
  }
}

void Task::open() {
  if (vertex_.source) {
    SourceOperator::Settings settings{
        .rules = vertex_.time,
        .type = vertex_.ports[0].type,
        .furthest_time = stage_.furthest_time,
        .job_finished = services_.start.manifest.finished,
        .rate_limiter = services_.rate_limiter.get(),
        .placing = stage_.ordering.ports[0],
        .read_first = vertex_.read_first,
        .until_end = services_.options.until_end,
        // What others wait for must come to its end.
        .keep_open = services_.options.keep_open && !vertex_.read_first && vertex_.time.until == max_time};
    settings.rules.every_rise = settings.placing == Placing::all;
    operator_ = std::make_unique<SourceOperator>(context_, vertex_.source(), stage_.splits, std::move(settings));
  } else {
    operator_ = vertex_.make(context_);
  }
  if (source_loop_) source_ = &dynamic_cast<Producer&>(*operator_);
  input_loop_->declare_state();
  state_.restore();
  phase_ = Phase::restoring;
}

void Task::start() {
  phase_ = Phase::running;
  if (!source_loop_) input_loop_->start(*operator_);
  operator_->start();
  // Downstream has restored what it last heard, which may be older than our snapshot. So say again where we stand.
  if (stage_.saved != nullptr) announce_status(context_.idle && !operator_->awaiting());
  const bool watermark_is_out = operator_->forwards_watermarks() && !input_loop_->firing();
  if (watermark_is_out && context_.watermark != max_time) context_.emit_watermark(context_.watermark);
  tell_coordinator(message::Started{});
}

void Task::fail() {
  auto failure = current_failure();
  failure.error = "in " + quote(stage_.name) + ": " + failure.error;
  phase_ = Phase::failed;
  tell_coordinator(std::move(failure));
}

void Task::close() {
  try {
    if (phase_ == Phase::running || phase_ == Phase::finished) {
      publish_metrics();
    } else {
      outlets_.report();
      cell_->publish(metrics_);
    }
    if (operator_) operator_->close();
  } catch (...) {
    // The attempt's outcome stands. What a sink could not discard, the next recovery does.
  }
  enter(Activity::finished);
}

Actor::Next Task::work() {
  const Clock& clock = services_.clock();
  const Nanos began = clock.steady();
  cell_->enter(Activity::busy, began);
  if (to_commit_) commit(*to_commit_);
  to_commit_.reset();

  Nanos now = began;
  for (std::uint32_t steps = 0; steps < services_.environment.steps_per_turn && now - began < turn_budget; ++steps) {
    take_snapshots();
    state_.keep_within_budget();
    if (state_.stalled()) return {};
    if (outlets_.blocked()) {
      outlets_.flush_where_free();
      enter(Activity::backpressured);
      return {};
    }

    if (source_loop_ && now < next_read_) {
      enter(Activity::backpressured);
      return {.wake_at = next_read_};
    }

    const Step done = step();
    if (source_ != nullptr && (done.result == StepResult::ended || source_->at_present_end())) tell_of_present_end();
    if (done.result == StepResult::nothing) return rest();
    if (done.result == StepResult::ended) end_output();
    metrics_stale_ = true;
    follow_idleness();
    send_output(done.work);

    const Nanos elapsed = clock.steady() - now;
    now += elapsed;
    services_.pool.watch(now);
    if (services_.pool.pressed()) next_read_ = now + pause_when_memory_is_short;
    // A quick step that had little to do says nothing about a full one.
    if (done.work >= step_size_.get() || elapsed > turn_budget) step_size_.adapt(elapsed);
  }
  return {.again = true};
}

Step Task::step() {
  if (phase_ == Phase::finished || aligner_.holds_task()) return Step::nothing();
  if (source_loop_) return source_loop_->step(*source_, step_size_.get());
  // Results are made from state, so large entries foretell large results.
  outlets_.expect_records_of(state_.entry_bytes(), context_.ports);
  return input_loop_->step(*operator_, step_size_.get());
}

void Task::tell_of_present_end() {
  if (services_.options.keep_open && !std::exchange(told_of_present_end_, true))
    tell_coordinator(message::AtPresentEnd{});
}

void Task::send_output(std::size_t work) {
  work_since_flush_ += work;
  if (work_since_flush_ < steps_between_flushes * step_size_.get()) return outlets_.take_full(context_.ports);
  outlets_.take_all(context_.ports);
  outlets_.flush();
  work_since_flush_ = 0;
}

void Task::end_output() {
  outlets_.take_all(context_.ports);
  outlets_.broadcast(message::End{});
  phase_ = Phase::finished;
  tell_coordinator(message::Finished{});
}

/// Downstream learns of idleness after all that came before it, and of activity before all that follows. Otherwise its
/// watermark could go on without us and make those records late.
void Task::follow_idleness() {
  const bool more_to_come = input_loop_->firing() || operator_->awaiting();
  const bool idle = context_.idle && !more_to_come;
  if (idle == announced_idle_ || phase_ == Phase::finished) return;
  if (idle) {
    operator_->flush();
    outlets_.take_all(context_.ports);
  }
  announce_status(idle);
}

void Task::announce_status(bool idle) {
  announced_idle_ = idle;
  outlets_.broadcast(message::Status{idle});
}

/// There is nothing to do now. All output goes at once, so no timer is needed to bound a record's delay.
Actor::Next Task::rest() {
  if (phase_ == Phase::finished || aligner_.holds_task()) {
    enter(phase_ == Phase::finished ? Activity::finished : Activity::idle);
    return {};
  }
  operator_->flush();
  follow_idleness();
  outlets_.take_all(context_.ports);
  outlets_.flush();
  work_since_flush_ = 0;
  enter(Activity::idle);
  if (!source_loop_) return {.wake_at = operator_->next_tick()};
  // A look that finds nothing still changes how long the splits have been silent.
  if (!source_loop_->paused()) metrics_stale_ = true;
  return source_loop_->wait(*source_);
}

void Task::share_thread() {
  if (source_loop_) source_loop_->stop_blocking();
}

void Task::enter(Activity activity) { cell_->enter(activity, services_.clock().steady()); }

void Task::take_snapshots() {
  while (true) {
    auto cut = aligner_.take_cut(
        {.halfway = input_loop_->halfway() || operator_->unfinished(), .awaits_replies = operator_->awaiting()});
    if (!cut) return;
    snapshot(std::move(*cut));
  }
}

/// All output so far goes ahead of the barrier, as the snapshot counts it as done. The state is written in the
/// background, and the coordinator hears when it is.
void Task::snapshot(BarrierAligner::Cut cut) {
  const Barrier& barrier = cut.barrier;
  context_.closing = barrier.last || !barrier.savepoint.empty();
  operator_->before_snapshot(barrier.id);
  input_loop_->before_snapshot(barrier.saves);
  outlets_.take_all(context_.ports);
  outlets_.broadcast(barrier);
  if (aligner_.hurried(barrier)) outlets_.hurry(barrier.id.number);
  metrics_.checkpoint = barrier.id.number;
  if (vertex_.kind == "sink") uncommitted_counts_.emplace_back(barrier.id.number, metrics_.records.out);
  metrics_stale_ = true;
  state_.save(barrier, {.watermark = context_.watermark,
                        .firing = input_loop_->firing(),
                        .inputs = inlets_.valve().inputs(),
                        .unaligned = cut.unaligned,
                        .in_flight = std::move(cut.in_flight),
                        .records = metrics_.records,
                        .lateness = metrics_.lateness,
                        .partial_lateness = metrics_.partial_lateness,
                        .disorder = stage_.disorder.count()});
}

void Task::commit(CheckpointId id) {
  invariant(id.number <= metrics_.checkpoint, "a task commits only what it has taken a snapshot for");
  operator_->commit(id);
  while (!uncommitted_counts_.empty() && uncommitted_counts_.front().first <= id.number) {
    metrics_.committed_records = uncommitted_counts_.front().second;
    uncommitted_counts_.pop_front();
  }
  publish_metrics();
  tell_coordinator(message::Committed{id.number});
}

void Task::publish_metrics() {
  metrics_.watermark = known_time(context_.watermark);
  operator_->report();
  inlets_.report();
  outlets_.report();
  if (metrics_.watermark)
    metrics_.watermark_lag.observe(saturating_add(services_.clock().wall(), -millis(*metrics_.watermark)));
  cell_->publish(metrics_);
  recent_rows_.on_report();
  metrics_stale_ = false;
  next_publish_ = services_.clock().steady() + nanos(services_.environment.metrics_interval);
}

}  // namespace weir::detail
