#include "input_loop.hpp"

#include "core/src/invariant.hpp"

namespace weir::detail {

void InputLoop::restore(const InstanceSnapshot& own) {
  context_.watermark = own.watermark;
  firing_ = own.firing;
  inlets_.valve().restore(own.watermark, own.inputs);
  inlets_.restore(own.in_flight);
}

void InputLoop::restore_rearranged(const std::vector<InstanceSnapshot>& formers) {
  invariant(std::ranges::none_of(formers, &InstanceSnapshot::unaligned), "an unaligned snapshot keeps its layout");
  // A key must not meet a lower watermark than it had, or its closed windows would open again. Instances that hold
  // no keys may lag one another, and then only the slowest is sure.
  const auto [lowest, highest] = std::ranges::minmax_element(formers, {}, &InstanceSnapshot::watermark);
  const bool keyed = !formers.front().tables.empty();
  context_.watermark = keyed ? highest->watermark : lowest->watermark;
  firing_ = lowest->watermark < context_.watermark;
  inlets_.valve().restore(context_.watermark, {});
}

void InputLoop::start(Operator& op) {
  input_idle_ = inlets_.valve().idle();
  op.on_idle(input_idle_);
}

Step InputLoop::step(Operator& op, std::size_t limit) {
  if (op.unfinished()) {
    resume(op, limit);
    return Step::worked(limit);
  }
  if (firing_) {
    fire(op, limit);
    return Step::worked(limit);
  }
  if (take_tick(op)) {
    tick(op, limit);
    return Step::worked(1);
  }
  if (op.saturated()) return Step::nothing();
  if (Inlets::Channel* channel = inlets_.next_ready()) {
    if (auto* data = std::get_if<message::Data>(&channel->queue.front().item))
      return Step::worked(take_batch(op, *channel, *data, limit));
    take_signal(op, *channel, limit);
    return Step::worked(1);
  }
  if (!inlets_.all_ended() || op.awaiting()) return Step::nothing();
  return op.finish(limit) ? Step::ended(1) : Step::worked(1);
}

bool InputLoop::take_tick(Operator& op) {
  const Nanos due = op.next_tick();
  const bool wanted = woken_ || (due != never && due <= context_.clock.steady());
  woken_ = false;
  return wanted;
}

std::size_t InputLoop::process(Operator& op, const Inlets::Channel& channel, const message::Data& data,
                               std::size_t to) {
  return op.process(data.combined ? partials_input : channel.edge->input, *data.batch, channel.next_record, to);
}

std::size_t InputLoop::take_batch(Operator& op, Inlets::Channel& channel, message::Data& data, std::size_t limit) {
  Batch& batch = *data.batch;
  const auto& marks = batch.marks();
  std::size_t done = 0;
  while (done < limit && !firing_) {
    const bool mark_ahead = channel.next_mark < marks.size();
    const std::size_t end_of_run = mark_ahead ? marks[channel.next_mark].position : batch.size();
    const std::size_t from = channel.next_record;
    if (from == end_of_run) {
      if (!mark_ahead) break;
      inlets_.valve().advance(inlets_.index_of(channel), marks[channel.next_mark].watermark);
      ++channel.next_mark;
      follow_valve(op, limit);
      continue;
    }
    const std::size_t to = std::min(end_of_run, from + limit - done);
    channel.next_record = process(op, channel, data, to);
    done += channel.next_record - from;
    context_.metrics.records.in += inlets_.records_in(data, from, channel.next_record);
    const bool stopped_early = channel.next_record < to || op.unfinished() || op.saturated();
    if (stopped_early || output_full()) break;
  }
  invariant(channel.next_record <= batch.size(), "an operator takes no more records than it is offered");
  if (channel.next_record == batch.size() && channel.next_mark == marks.size()) {
    on_batch_taken(channel, batch);
    inlets_.pop(channel);
  }
  return std::max<std::size_t>(done, 1);
}

/// Takes a watermark, a status or an end.
void InputLoop::take_signal(Operator& op, Inlets::Channel& channel, std::size_t limit) {
  const auto& item = channel.queue.front().item;
  const std::size_t index = inlets_.index_of(channel);
  if (const auto* watermark = std::get_if<message::Watermark>(&item)) inlets_.valve().advance(index, watermark->time);
  else if (const auto* status = std::get_if<message::Status>(&item)) inlets_.valve().set_idle(index, status->idle);
  else {
    inlets_.end(channel);
    on_channel_ended(channel);
    if (on_edge_ended && inlets_.edge_ended(*channel.edge)) on_edge_ended(inlets_.edge_of(channel));
  }
  inlets_.pop(channel);
  follow_valve(op, limit);
  if (inlets_.valve().idle() == input_idle_) return;
  input_idle_ = !input_idle_;
  op.on_idle(input_idle_);
}

void InputLoop::follow_valve(Operator& op, std::size_t limit) {
  context_.ending = inlets_.all_ended();
  raise_watermark(op, input_watermark(), limit);
}

Millis InputLoop::input_watermark() const { return inlets_.all_ended() ? max_time : inlets_.valve().watermark(); }

void InputLoop::raise_watermark(Operator& op, Millis watermark, std::size_t limit) {
  if (watermark <= context_.watermark) return;
  context_.watermark = watermark;
  fire(op, limit);
}

void InputLoop::fire(Operator& op, std::size_t limit) {
  firing_ = !op.fire(limit);
  if (firing_ || !op.forwards_watermarks()) return;
  context_.emit_watermark(context_.watermark);
  // See SourceOperator::end.
  if (!context_.repeatable || context_.watermark != max_time) return;
  for (Port& port : context_.ports) port.batch->mark(port.batch->size(), max_time);
}

bool InputLoop::output_full() const { return !context_.ports.empty() && context_.ports[0].full(); }

}  // namespace weir::detail
