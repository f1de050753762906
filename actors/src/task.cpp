#include "task.hpp"

namespace weir::detail {
namespace {

constexpr Nanos turn_budget = nanos_per_milli;
/// A busy task flushes after this many batches' worth of work, so that a cold channel is not starved.
constexpr std::size_t batches_between_flushes = 32;

}  // namespace

Task::Task(Services& services, std::size_t vertex, std::uint32_t instance, std::shared_ptr<MetricsCell> cell)
    : services_{services},
      vertex_{services.plan.graph().vertices[vertex]},
      stage_{services.plan.stages()[vertex]},
      self_{stage_.first + instance},
      cell_{std::move(cell)},
      inlets_{services, vertex, instance, metrics_},
      outlets_{services, vertex, instance, metrics_},
      state_{services, vertex, instance, metrics_},
      context_{.name = stage_.name,
               .instance = instance,
               .parallelism = stage_.parallelism,
               .run = services.start.manifest.run,
               .start = services.start.manifest.id,
               .checkpoint_interval = !services.options.checkpoint_dir.empty()
                                          ? std::optional{services.options.checkpoint_interval}
                                          : std::nullopt,
               .state = state_.state(),
               .metrics = metrics_,
               .clock = services.clock(),
               .files = services.environment.files,
               .cancelled = services.cancelled,
               .ports = outlets_.make_ports(),
               .wake = [doorbell = services.doorbell, id = self_] { doorbell->ring(id); },
               .publish_metrics = [this] { cell_->publish(metrics_); }},
      paused_{services.plan.rescale_pending()} {
  if (stage_.saved != nullptr) restore_progress(*stage_.saved);
  if (stage_.group) group_.emplace();
  cell_->publish(metrics_);
}

void Task::restore_progress(const OperatorSnapshot& saved) {
  const auto& formers = saved.instances;
  for (std::size_t former = context_.instance; former < formers.size(); former += stage_.parallelism) {
    metrics_.records.merge(formers[former].records);
    metrics_.lateness.merge(formers[former].lateness);
    metrics_.partial_lateness.merge(formers[former].partial_lateness);
  }
  if (services_.plan.same_layout()) {
    const auto& own = formers[context_.instance];
    context_.watermark = own.watermark;
    firing_ = own.firing;
    inlets_.valve().restore(own.watermark, own.inputs);
    inlets_.restore(own.in_flight);
    return;
  }
  // A key must not meet a lower watermark than it had, or its closed windows would open again. Instances that hold
  // no keys may lag one another, and then only the slowest is sure.
  const auto [lowest, highest] = std::ranges::minmax_element(formers, {}, &InstanceSnapshot::watermark);
  const bool keyed = !formers.front().tables.empty();
  context_.watermark = (keyed ? highest : lowest)->watermark;
  firing_ = lowest->watermark < context_.watermark;
  inlets_.valve().restore(context_.watermark, {});
}

void Task::open() {
  if (vertex_.source)
    operator_ = std::make_unique<SourceOperator>(context_, vertex_.source(), vertex_.time, vertex_.ports[0].type,
                                                 stage_.splits, services_.pacer.get());
  else operator_ = vertex_.make(context_);
  producer_ = dynamic_cast<Producer*>(operator_.get());
  state_.restore();
  phase_ = Phase::restoring;
}

void Task::start() {
  phase_ = Phase::running;
  if (producer_ == nullptr) operator_->on_idle(input_idle_ = inlets_.valve().idle());
  operator_->start();
  if (stage_.saved != nullptr)
    outlets_.broadcast(message::Status{told_idle_ = context_.idle && !operator_->awaiting()});
  if (operator_->forwards_watermarks() && !firing_ && context_.watermark != max_time)
    context_.emit_watermark(context_.watermark);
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
    if (phase_ == Phase::running || phase_ == Phase::finished) publish_metrics();
    else cell_->publish(metrics_);
    if (operator_) operator_->close();
  } catch (...) {
    // The attempt's outcome stands. What a sink could not discard, the next recovery does.
  }
  cell_->enter(Activity::finished, services_.clock().steady());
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
  std::visit(
      Overloaded{[&](message::OnChannel& item) { inlets_.receive(std::move(item)); },
                 [&](message::Credit& credit) { outlets_.on_credit(std::move(credit)); },
                 [&](Barrier& barrier) { requested_.push_back(std::move(barrier)); },
                 [&](GroupProgress& group) { group_ = group; },
                 [&](message::Hurry& hurry) { outlets_.hurry(hurried_ = hurry.checkpoint); },
                 [&](message::Commit& commit) { to_commit_ = commit.id; },
                 [&](message::Pause& pause) { paused_ = pause.paused; }, [&](message::Drain&) { draining_ = true; },
                 [&](message::Stored& stored) { state_.on_stored(stored); }, [&](message::Wake&) { woken_ = true; },
                 [](auto&) { throw Error{"a message for the coordinator reached an operator."}; }},
      message);
}

Actor::Next Task::turn() {
  if (phase_ == Phase::failed) return {};
  try {
    if (phase_ == Phase::created) open();
    if (phase_ == Phase::restoring) {
      if (state_.stalled()) return {};
      start();
    }
    auto next = work();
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

Actor::Next Task::work() {
  const Clock& clock = services_.clock();
  const Nanos began = clock.steady();
  cell_->enter(Activity::busy, began);
  if (const auto id = std::exchange(to_commit_, std::nullopt)) {
    operator_->commit(*id);
    publish_metrics();
    tell_coordinator(message::Committed{id->number});
  }
  if (const auto group = std::exchange(group_, std::nullopt)) producer_->set_group(*group);

  Nanos now = began;
  for (std::uint32_t steps = 0; steps < services_.environment.steps_per_turn && now - began < turn_budget; ++steps) {
    take_checkpoints();
    if (state_.stalled()) return wait_as(Activity::busy, never);
    if (outlets_.blocked()) {
      outlets_.flush_where_free();
      return wait_as(Activity::backpressured, never);
    }
    const auto done = step();
    if (!done) return rest();
    metrics_stale_ = true;
    sync_status();
    work_since_flush_ += *done;
    const bool overdue = work_since_flush_ >= batches_between_flushes * quantum_;
    outlets_.route(context_.ports, overdue);
    if (overdue) {
      outlets_.flush(false);
      work_since_flush_ = 0;
    }
    state_.after_step();
    const Nanos elapsed = clock.steady() - now;
    now += elapsed;
    if (*done >= quantum_ || elapsed > turn_budget) adapt_quantum(elapsed);
  }
  return {.again = true};
}

void Task::adapt_quantum(Nanos elapsed) {
  constexpr Nanos longest_step = 10 * nanos_per_milli;
  if (elapsed < longest_step / 4) quantum_ = std::min<std::size_t>(quantum_ * 2, services_.options.batch_size);
  else if (elapsed > longest_step) quantum_ = std::max<std::size_t>(quantum_ / 2, 1);
}

Actor::Next Task::wait_as(Activity activity, Nanos wake_at) {
  cell_->enter(activity, services_.clock().steady());
  return {false, wake_at};
}

Actor::Next Task::rest() {
  if (phase_ == Phase::finished) return wait_as(Activity::finished, never);
  if (held_) return wait_as(Activity::idle, never);
  operator_->flush();
  sync_status();
  outlets_.route(context_.ports, true);
  outlets_.flush(false);
  work_since_flush_ = 0;
  auto next = wait_as(Activity::idle, producer_ != nullptr && paused_ ? never : operator_->next_tick());
  if (producer_ != nullptr && !paused_) {
    metrics_stale_ = true;
    next.again = vertex_.blocking && producer_->wait();
  }
  return next;
}

std::optional<std::size_t> Task::step() {
  if (phase_ == Phase::finished || (held_ && !inlets_.any_barrier())) return std::nullopt;
  if (producer_ != nullptr) return produce();
  if (operator_->unfinished()) {
    operator_->resume(quantum_);
    return quantum_;
  }
  if (firing_) {
    fire();
    return quantum_;
  }
  if (const Nanos due = operator_->next_tick();
      std::exchange(woken_, false) || (due != never && due <= services_.clock().steady())) {
    operator_->tick(quantum_);
    return 1;
  }
  if (operator_->saturated()) return std::nullopt;
  if (auto* channel = inlets_.next_ready()) return take(*channel);
  return inlets_.all_ended() && finish() ? std::optional<std::size_t>{1} : std::nullopt;
}

std::optional<std::size_t> Task::produce() {
  if (paused_ && !draining_) return std::nullopt;
  const auto outcome = draining_ ? Producer::Outcome::ended : producer_->produce(quantum_);
  if (const auto progress = producer_->take_progress()) tell_coordinator(message::Progress{self_, *progress});
  if (outcome == Producer::Outcome::ended) end_output();
  return outcome == Producer::Outcome::nothing ? std::nullopt : std::optional{quantum_};
}

std::size_t Task::take(Inlets::Channel& channel) {
  auto& item = channel.queue.front().item;
  if (const auto* data = std::get_if<message::Data>(&item)) return take_batch(channel, *data);
  const std::size_t index = inlets_.index_of(channel);
  if (const auto* watermark = std::get_if<message::Watermark>(&item)) inlets_.valve().advance(index, watermark->time);
  else if (const auto* status = std::get_if<message::Status>(&item)) inlets_.valve().set_idle(index, status->idle);
  else inlets_.end(channel);
  inlets_.pop(channel);
  follow_valve();
  if (const bool idle = inlets_.valve().idle(); idle != std::exchange(input_idle_, idle)) operator_->on_idle(idle);
  return 1;
}

std::size_t Task::take_batch(Inlets::Channel& channel, const message::Data& data) {
  Batch& batch = *data.batch;
  const auto& marks = batch.marks();
  std::size_t done = 0;
  while (done < quantum_ && !firing_) {
    const std::size_t from = channel.next_record;
    const bool marked = channel.next_mark < marks.size();
    const std::size_t to = std::min(marked ? marks[channel.next_mark].position : batch.size(), from + quantum_ - done);
    if (from < to) {
      channel.next_record = operator_->process(data.combined ? partials_input : channel.edge->input, batch, from, to);
      done += channel.next_record - from;
      metrics_.records.in +=
          data.combined ? vertex_.combining->records_in(batch, from, channel.next_record) : channel.next_record - from;
      const bool full = !context_.ports.empty() && context_.ports[0].batch->size() >= context_.ports[0].room;
      if (full || channel.next_record < to || operator_->unfinished() || operator_->saturated()) break;
    } else if (marked) {
      inlets_.valve().advance(inlets_.index_of(channel), marks[channel.next_mark++].watermark);
      follow_valve();
    } else {
      break;
    }
  }
  if (channel.next_record == batch.size() && channel.next_mark == marks.size()) inlets_.pop(channel);
  return std::max<std::size_t>(done, 1);
}

void Task::follow_valve() {
  context_.ending = inlets_.all_ended();
  const Millis watermark = context_.ending ? max_time : inlets_.valve().watermark();
  if (watermark <= context_.watermark) return;
  context_.watermark = watermark;
  fire();
}

void Task::fire() {
  firing_ = !operator_->fire(quantum_);
  if (!firing_ && operator_->forwards_watermarks()) context_.emit_watermark(context_.watermark);
}

/// Returns false while it must wait for replies from outside.
bool Task::finish() {
  if (operator_->awaiting()) return false;
  if (operator_->finish(quantum_)) end_output();
  return true;
}

void Task::end_output() {
  outlets_.route(context_.ports, true);
  outlets_.broadcast(message::End{});
  phase_ = Phase::finished;
  tell_coordinator(message::Finished{});
}

/// Downstream learns of idleness after all that came before it, and of activity before all that follows.
void Task::sync_status() {
  const bool idle = context_.idle && !firing_ && !operator_->awaiting();
  if (idle == told_idle_ || phase_ == Phase::finished) return;
  if (idle) {
    operator_->flush();
    outlets_.route(context_.ports, true);
  }
  outlets_.broadcast(message::Status{told_idle_ = idle});
}

void Task::take_checkpoints() {
  for (; !requested_.empty(); requested_.pop_front()) snapshot(requested_.front(), {});
  while (inlets_.any_barrier()) {
    if (!aligning_since_) aligning_since_ = services_.clock().steady();
    const Barrier* arrived = inlets_.arrived_barrier();
    if (arrived == nullptr) return;
    const bool settled =
        !firing_ && !operator_->unfinished() && !(arrived->last && !arrived->saves && operator_->awaiting());
    const bool overtakes = !arrived->aligned && arrived->id.number <= hurried_ && inlets_.can_overtake();
    if (!overtakes && !(settled && inlets_.aligned())) return;
    metrics_.alignment_seconds += static_cast<double>(services_.clock().steady() - *aligning_since_) / 1e9;
    aligning_since_.reset();
    const Barrier barrier = *arrived;
    snapshot(barrier, inlets_.take_barrier());
  }
}

void Task::snapshot(const Barrier& barrier, std::vector<InFlight> in_flight) {
  operator_->before_snapshot(barrier.id);
  outlets_.route(context_.ports, true);
  outlets_.broadcast(barrier);
  if (barrier.id.number <= hurried_) outlets_.hurry(hurried_);
  metrics_.checkpoint = barrier.id.number;
  metrics_stale_ = true;
  const bool unaligned = firing_ || operator_->unfinished() || !in_flight.empty();
  held_ = barrier.last && unaligned;
  state_.save(barrier, {.watermark = context_.watermark,
                        .firing = firing_,
                        .inputs = inlets_.valve().inputs(),
                        .unaligned = unaligned,
                        .in_flight = std::move(in_flight),
                        .records = metrics_.records,
                        .lateness = metrics_.lateness,
                        .partial_lateness = metrics_.partial_lateness});
}

void Task::publish_metrics() {
  metrics_.watermark = known_time(context_.watermark);
  operator_->report();
  inlets_.report();
  outlets_.report();
  if (metrics_.watermark)
    metrics_.watermark_lag.observe(saturating_add(services_.clock().wall(), -millis(*metrics_.watermark)));
  cell_->publish(metrics_);
  metrics_stale_ = false;
  next_publish_ = services_.clock().steady() + services_.environment.metrics_interval.count() * nanos_per_milli;
}

}  // namespace weir::detail
