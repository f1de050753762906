#include "ordered_loops.hpp"

namespace weir::detail {
namespace {

/// For a stage that has no part in the order now. If it had before the restore, the records that waited go first.
class UnorderedLoop final : public OrderedLoop {
public:
  using OrderedLoop::OrderedLoop;

  void before_snapshot(bool /*saves*/) override {}
  void declare_state() override {
    OrderedLoop::declare_state();
    queue_waiting_records();
  }
};

bool has_saved_order(const OperatorSnapshot* saved) {
  const auto holds_order = [](const InstanceSnapshot& instance) {
    return std::ranges::any_of(
        instance.lists, [](const SavedList& list) { return list.name == order_list_name && !list.items.empty(); });
  };
  return saved != nullptr && std::ranges::any_of(saved->instances, holds_order);
}

bool rises_later(const Rise& a, const Rise& b) {
  return a.watermark != b.watermark ? a.watermark > b.watermark : b.place < a.place;
}

}  // namespace

std::unique_ptr<InputLoop> make_input_loop(const Plan& plan, std::size_t stage, Inlets& inlets,
                                           OperatorContext& context) {
  const Ordering& ordering = plan.stages()[stage].ordering;
  if (ordering.sorts == Placing::all) return std::make_unique<SortingLoop>(plan, stage, inlets, context);
  if (ordering.sorts == Placing::behind) return std::make_unique<DeferringLoop>(plan, stage, inlets, context);
  if (!ordering.inputs.empty() && ordering.output() != Placing::none)
    return std::make_unique<CarryingLoop>(plan, stage, inlets, context);
  if (has_saved_order(plan.stages()[stage].saved)) return std::make_unique<UnorderedLoop>(plan, stage, inlets, context);
  return std::make_unique<InputLoop>(inlets, context);
}

OrderedLoop::OrderedLoop(const Plan& plan, std::size_t stage, Inlets& inlets, OperatorContext& context)
    : InputLoop{inlets, context},
      graph_{plan.graph()},
      stage_{stage},
      vertex_{graph_.vertices[stage]},
      ordering_{plan.stages()[stage].ordering},
      placer_{context, vertex_.order, ordering_},
      resumes_in_flight_{plan.starts_unaligned() && plan.stages()[stage].same_layout},
      frontiers_(inlets.channels().size()) {}

void OrderedLoop::declare_state() {
  saved_ = &context_.state.list<SavedOrder>(order_list_name, Redistribution::all);
  restore_records(vertex_, graph_, context_, *saved_, sorter_);
  // Unless an instance is halfway, which rules a rescale out, all have the same rises.
  const auto found =
      std::ranges::find(*saved_, context_.state.rescaled() ? 0 : context_.instance, &SavedOrder::instance);
  const SavedOrder own = found != saved_->end() ? std::move(*found) : SavedOrder{};
  saved_->clear();
  placer_.restore(own.progress);
  restore_rises(own.edges);
  for (const Inlets::Channel& channel : inlets_.channels()) {
    const std::size_t index = inlets_.index_of(channel);
    if (ordering_.inputs[inlets_.edge_of(channel)].placing == Placing::none) set_frontier(index, last_place_);
    // An instance that lags must get as far as the others, though the sources may be paused for a rescale.
    else if (resumes_in_flight_ && index < own.frontiers.size()) set_frontier(index, own.frontiers[index]);
  }
}

void OrderedLoop::queue_waiting_records() {
  std::vector<BatchPtr> in_order(vertex_.inputs.size());
  while (!sorter_.empty()) {
    const Sorter::Run& run = sorter_.first();
    const Origin from = vertex_.inputs[run.edge].from;
    if (!in_order[run.edge]) in_order[run.edge] = graph_.vertices[from.vertex].ports[from.port].type.make_batch();
    copy_whole(*in_order[run.edge], *run.batch, run.from, run.from + 1);
    sorter_.drop_until(run.from + 1);
  }
  for (std::size_t edge = 0; edge < in_order.size(); ++edge) {
    if (in_order[edge]) inlets_.put_first(edge, std::move(in_order[edge]));
  }
}

void OrderedLoop::before_snapshot(bool saves) {
  saved_->clear();
  if (saves)
    saved_->push_back(
        {context_.instance, placer_.save(), save_records(vertex_, graph_, sorter_), save_rises(), frontiers_});
}

void OrderedLoop::take_frontier(const Inlets::Channel& channel, const Batch& batch) {
  const Places* const places = batch.places();
  if (places != nullptr && places->frontier) set_frontier(inlets_.index_of(channel), *places->frontier);
}

void OrderedLoop::on_channel_ended(const Inlets::Channel& channel) {
  set_frontier(inlets_.index_of(channel), last_place_);
}

void OrderedLoop::set_frontier(std::size_t channel, const Place& frontier) {
  if (!(frontiers_[channel] < frontier)) return;
  frontiers_[channel] = frontier;
  if (channel == lowest_channel_)
    lowest_channel_ =
        static_cast<std::size_t>(std::min_element(frontiers_.begin(), frontiers_.end()) - frontiers_.begin());
  if (frontier < last_place_) return;
  const Inlets::Channel& ended = inlets_.channels()[channel];
  const auto brings_more = [&](const Inlets::Channel& other) {
    return other.edge == ended.edge && frontiers_[inlets_.index_of(other)] < last_place_;
  };
  if (std::ranges::none_of(inlets_.channels(), brings_more)) on_last_frontier(inlets_.edge_of(ended));
}

void CarryingLoop::declare_state() {
  OrderedLoop::declare_state();
  queue_waiting_records();
}

Step CarryingLoop::step(Operator& op, std::size_t limit) {
  const Step done = InputLoop::step(op, limit);
  if (!op.unfinished()) placer_.set_frontier(frontier());
  return done;
}

std::size_t CarryingLoop::process(Operator& op, const Inlets::Channel& channel, const message::Data& data,
                                  std::size_t to) {
  std::size_t next = channel.next_record;
  do {
    next = placer_.process(op, channel.edge->input, *data.batch, next, to);
  } while (next < to && !is_busy(op) && !output_full());
  return next;
}

void CarryingLoop::on_batch_taken(const Inlets::Channel& channel, Batch& batch) {
  if (batch.places() != nullptr) placer_.pass_on(batch.places()->rises);
  take_frontier(channel, batch);
}

void CarryingLoop::fire(Operator& op, std::size_t limit) {
  if (vertex_.order.answers_later) placer_.collect_answers([&] { InputLoop::fire(op, limit); });
  else InputLoop::fire(op, limit);
}

void CarryingLoop::tick(Operator& op, std::size_t limit) {
  placer_.collect_answers([&] { op.tick(limit); });
}

void DeferringLoop::declare_state() {
  OrderedLoop::declare_state();
  // The watermark may have stopped for a record.
  inlets_.valve().settle();
}

std::size_t DeferringLoop::process(Operator& op, const Inlets::Channel& channel, const message::Data& data,
                                   std::size_t to) {
  Batch& batch = *data.batch;
  if (batch.places() == nullptr || data.combined) return InputLoop::process(op, channel, data, to);
  std::size_t next = channel.next_record;
  do {
    const std::size_t behind = first_behind(batch, next, to);
    if (behind == next) defer(inlets_.edge_of(channel), batch, next++);
    else if (next = op.process(channel.edge->input, batch, next, behind); next < behind) break;
  } while (next < to && !is_busy(op) && !output_full());
  return next;
}

void DeferringLoop::defer(std::size_t edge, Batch& batch, std::size_t index) {
  // A batch is freed only with its last record.
  constexpr std::size_t most_in_a_batch = 256;
  std::shared_ptr<Batch>& open = open_batches_[edge];
  if (!open || open->size() == most_in_a_batch) {
    const Origin from = vertex_.inputs[edge].from;
    open = graph_.vertices[from.vertex].ports[from.port].type.make_batch();
  }
  copy_whole(*open, batch, index, index + 1);
  sorter_.add(open, edge, open->size() - 1, open->size());
}

Millis DeferringLoop::allowed_watermark() const {
  return sorter_.empty() ? input_watermark() : std::min(input_watermark(), sorter_.first().place().watermark);
}

void DeferringLoop::follow_valve(Operator& op, std::size_t limit) {
  context_.ending = inlets_.all_ended();
  raise_watermark(op, allowed_watermark(), limit);
}

bool DeferringLoop::has_due_record() const {
  if (sorter_.empty()) return false;
  const PlaceView place = sorter_.first().place();
  return place.watermark <= context_.watermark && (place.watermark < input_watermark() || place < frontier());
}

Step DeferringLoop::step(Operator& op, std::size_t limit) {
  std::size_t done = 0;
  for (; done < limit && !is_busy(op) && (done == 0 || !output_full()); ++done) {
    if (has_due_record()) {
      const Sorter::Run& run = sorter_.first();
      sorter_.drop_until(op.process(vertex_.inputs[run.edge].input, *run.batch, run.from, run.from + 1));
    } else if (context_.watermark < allowed_watermark()) {
      follow_valve(op, limit);
    } else {
      break;
    }
  }
  const Step step = done > 0 ? Step::worked(done) : InputLoop::step(op, limit);
  context_.metrics.waiting_records = sorter_.size();
  return step;
}

void SortingLoop::restore_rises(const std::vector<SavedRises>& edges) {
  if (edges.size() == vertex_.inputs.size()) edges_ = edges;
  else edges_.assign(vertex_.inputs.size(), {context_.watermark});
}

/// What is due comes before more input, which is how a slow operator holds its sources back.
Step SortingLoop::step(Operator& op, std::size_t limit) {
  const std::size_t released = release(op, limit);
  const Step done = released > 0 ? Step::worked(released) : InputLoop::step(op, limit);
  context_.metrics.waiting_records = sorter_.size();
  if (!op.unfinished() && !firing()) placer_.set_frontier(std::min(frontier(), lowest_held()));
  return done;
}

std::size_t SortingLoop::take_batch(Operator& op, Inlets::Channel& channel, message::Data& data, std::size_t limit) {
  // Partials can be left from a run that was not repeatable.
  if (data.combined) return InputLoop::take_batch(op, channel, data, limit);
  const std::shared_ptr<Batch> batch = std::move(data.batch);
  const std::size_t edge = inlets_.edge_of(channel);
  if (!batch->marks().empty()) inlets_.valve().advance(inlets_.index_of(channel), batch->marks().back().watermark);
  sorter_.add(batch, edge, 0, batch->size());
  context_.metrics.records.in += batch->size();
  if (Places* const places = batch->places()) {
    for (Rise& rise : std::exchange(places->rises, {})) add_rise(edge, std::move(rise));
  }
  take_frontier(channel, *batch);
  inlets_.pop(channel);
  return std::max<std::size_t>(batch->size(), 1);
}

void SortingLoop::on_last_frontier(std::size_t edge) {
  add_rise(edge, {max_time, {max_time, {place_byte::rise}, stage_}});
}

void SortingLoop::add_rise(std::size_t edge, Rise rise) {
  auto& [watermark, to_come] = edges_[edge];
  if (rise.watermark <= watermark) return;
  to_come.push_back(std::move(rise));
  std::ranges::push_heap(to_come, rises_later);
}

/// The watermark of sources rises as soon as all records at its present value are done. By then the frontier is past
/// those, so the lowest of the values that have come is the next. Operators learn of it in the order of the graph.
std::optional<SortingLoop::NextRise> SortingLoop::next_rise() const {
  std::optional<NextRise> next;
  for (std::size_t edge = 0; edge < edges_.size(); ++edge) {
    const auto& [watermark, to_come] = edges_[edge];
    if (to_come.empty()) continue;
    const Ordering::Input& input = ordering_.inputs[edge];
    const PlaceView place = input.raw ? PlaceView{watermark, input.rise_label, stage_} : view_of(to_come.front().place);
    if (!next || place < next->place) next = {edge, place};
  }
  return next;
}

PlaceView SortingLoop::lowest_held() const {
  const auto rise = next_rise();
  const PlaceView lowest = rise ? rise->place : view_of(last_place_);
  return sorter_.empty() ? lowest : std::min(lowest, sorter_.first().place());
}

std::size_t SortingLoop::release(Operator& op, std::size_t limit) {
  std::size_t done = 0;
  while (done < limit && !is_busy(op) && (done == 0 || !output_full())) {
    const auto rise = next_rise();
    const bool rise_is_due = rise && rise->place < frontier();
    const PlaceView bound = rise_is_due ? rise->place : frontier();
    if (!sorter_.empty() && sorter_.first().place() < bound) {
      done += release_records(op, bound, limit - done);
    } else if (rise_is_due) {
      release_rise(op, *rise, limit);
      ++done;
    } else {
      break;
    }
  }
  return done;
}

std::size_t SortingLoop::release_records(Operator& op, PlaceView bound, std::size_t most) {
  const bool records_raise_watermark = vertex_.time.origin != TimeRules::Origin::none;
  const Sorter::Run& run = sorter_.first();
  const std::size_t from = run.from;
  const std::size_t to = records_raise_watermark ? from + 1 : sorter_.end_of_turn(bound, most);
  const std::size_t taken = placer_.process(op, vertex_.inputs[run.edge].input, *run.batch, from, to);
  if (records_raise_watermark) tell_own_watermark();
  sorter_.drop_until(taken);
  return taken - from;
}

void SortingLoop::release_rise(Operator& op, NextRise next, std::size_t limit) {
  placer_.begin_firing(next.place);
  auto& [watermark, to_come] = edges_[next.edge];
  watermark = to_come.front().watermark;
  for (; !to_come.empty() && to_come.front().watermark <= watermark; to_come.pop_back())
    std::ranges::pop_heap(to_come, rises_later);
  const Millis lowest = lowest_watermark();
  context_.ending = lowest == max_time && !(frontier() < last_place_);
  raise_watermark(op, lowest, limit);
}

/// As in the valve, an edge without timestamps holds back only the last watermark.
Millis SortingLoop::lowest_watermark() const {
  Millis of_timed = max_time;
  Millis of_all = max_time;
  for (std::size_t edge = 0; edge < edges_.size(); ++edge) {
    of_all = std::min(of_all, edges_[edge].watermark);
    if (graph_.vertices[vertex_.inputs[edge].from.vertex].timed) of_timed = std::min(of_timed, edges_[edge].watermark);
  }
  return of_timed == max_time ? of_all : of_timed;
}

void SortingLoop::fire(Operator& op, std::size_t limit) {
  placer_.fire([&] { InputLoop::fire(op, limit); });
  if (firing() || ordering_.output() == Placing::none) return;
  const bool passes_it_on = op.forwards_watermarks() || vertex_.order.answers_later || context_.watermark == max_time;
  if (passes_it_on) placer_.emit_rise(context_.watermark);
  else tell_own_watermark();
}

void SortingLoop::tell_own_watermark() {
  const auto& marks = context_.ports[0].batch->marks();
  if (marks.empty() || marks.back().watermark <= told_watermark_) return;
  told_watermark_ = marks.back().watermark;
  placer_.emit_rise(told_watermark_);
}

void SortingLoop::tick(Operator& op, std::size_t limit) {
  placer_.collect_answers([&] { op.tick(limit); });
}

}  // namespace weir::detail
