#include "output_placer.hpp"

namespace weir::detail {

void OutputPlacer::note_sizes() {
  for (std::size_t port = 0; port < ports_.size(); ++port) placed_[port] = context_.ports[port].batch->size();
}

void OutputPlacer::for_each_new(auto place, std::size_t until) {
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    if (ports_[port] == Placing::none) continue;
    Batch& out = *context_.ports[port].batch;
    const std::size_t end = port == 0 ? std::min(until, out.size()) : out.size();
    for (std::size_t& index = placed_[port]; index < end; ++index) place(out, index);
  }
}

void OutputPlacer::put_result(Batch& out, std::size_t index, PlaceView cause) {
  if (!cause.is_set()) return;
  if (traits_.at_most_one) return out.make_places().put(index, cause);
  step_ = place_byte::record;
  append_key_order(step_, progress_.count++);
  out.make_places().put(index, cause, step_);
}

bool OutputPlacer::records_give_places() const {
  const auto skipped = static_cast<std::ptrdiff_t>(traits_.punctual ? 1 : 0);
  return std::any_of(ports_.begin() + skipped, ports_.end(), [](Placing port) { return port != Placing::none; });
}

std::size_t OutputPlacer::process(Operator& op, std::size_t input, Batch& batch, std::size_t from, std::size_t to) {
  if (!records_give_places()) return op.process(input, batch, from, to);
  note_sizes();
  if (traits_.answers_later) {
    const std::size_t taken = op.process(input, batch, from, to);
    for (; from < taken; ++from) unanswered_.push_back(copy_of(place_of(batch, from)));
    place_answers();
    return taken;
  }
  if (ports_[0] == Placing::behind) {
    const std::size_t behind = first_behind(batch, from, to);
    to = behind == from ? from + 1 : behind;
    if (behind != from) {
      progress_.cause = {};
      return op.process(input, batch, from, to);
    }
  }
  if (!traits_.tells_origins || batch.places() == nullptr) return process_singly(op, input, batch, from, to);
  context_.keeps_records_apart = true;
  const std::size_t taken = op.process(input, batch, from, to);
  context_.keeps_records_apart = false;
  for_each_new([&](Batch& out, std::size_t index) { put_result(out, index, place_of(batch, out.tags()[index])); });
  return taken;
}

std::size_t OutputPlacer::process_singly(Operator& op, std::size_t input, Batch& batch, std::size_t from,
                                         std::size_t to) {
  PlaceView cause;
  do {
    cause = place_of(batch, from);
    from = op.process(input, batch, from, from + 1);
    for_each_new([&](Batch& out, std::size_t index) { put_result(out, index, cause); });
  } while (from < to && !op.unfinished() && !op.saturated() && !context_.ports[0].full());
  if (op.unfinished() || !op.forwards_watermarks()) progress_.cause = copy_of(cause);
  return from;
}

void OutputPlacer::resume(Operator& op, std::size_t limit) {
  note_sizes();
  op.resume(limit);
  for_each_new([&](Batch& out, std::size_t index) { put_result(out, index, view_of(progress_.cause)); });
}

void OutputPlacer::begin_firing(PlaceView rise) {
  progress_.cause = copy_of(rise);
  progress_.timer = min_time;
}

void OutputPlacer::fire(FunctionRef<void()> step) {
  if (traits_.answers_later) return collect_answers(step);
  note_sizes();
  if (std::ranges::count(ports_, Placing::all) > 0) context_.firings = this;
  step();
  if (std::exchange(context_.firings, nullptr) == nullptr) return;
  // What no key has claimed comes after all timers.
  const Millis timer = progress_.timer;
  fired({}, max_time, SIZE_MAX);
  progress_.timer = timer;
}

void OutputPlacer::fired(std::string_view key_order, Millis timer, std::size_t until) {
  progress_.timer = std::max(progress_.timer, timer);
  const auto place = [&](Batch& out, std::size_t index) {
    step_ = place_byte::record;
    append_key_order(step_, std::max(progress_.timer, out.times()[index]));
    step_ += key_order;
    append_key_order(step_, progress_.count++);
    out.make_places().put(index, view_of(progress_.cause), step_);
  };
  for_each_new(place, until);
}

void OutputPlacer::collect_answers(FunctionRef<void()> step) {
  note_sizes();
  step();
  place_answers();
}

void OutputPlacer::place_answers() {
  for_each_new([&](Batch& out, std::size_t index) {
    // A run that was not repeatable may have left requests.
    if (unanswered_.empty()) return;
    put_result(out, index, view_of(unanswered_.front()));
    unanswered_.pop_front();
    ++answers_;
  });
  for (; !held_frontiers_.empty() && held_frontiers_.front().first <= answers_; held_frontiers_.pop_front())
    emit_frontier(view_of(held_frontiers_.front().second));
}

/// All instances see the same rises, so one tells of them.
void OutputPlacer::emit_rise(Millis watermark) {
  if (context_.instance != 0) return;
  Rise rise{watermark, progress_.cause};
  rise.place.path += place_byte::rise;
  pass_on({std::move(rise)});
}

void OutputPlacer::pass_on(const std::vector<Rise>& rises) {
  for (std::size_t port = 0; port < ports_.size() && !rises.empty(); ++port) {
    if (ports_[port] != Placing::all) continue;
    auto& out = context_.ports[port].batch->make_places().rises;
    out.insert(out.end(), rises.begin(), rises.end());
  }
}

void OutputPlacer::set_frontier(PlaceView frontier) {
  if (unanswered_.empty()) return emit_frontier(frontier);
  const std::uint64_t needed = answers_ + unanswered_.size();
  if (held_frontiers_.empty() || held_frontiers_.back().first != needed) held_frontiers_.emplace_back();
  held_frontiers_.back() = {needed, copy_of(frontier)};
}

void OutputPlacer::emit_frontier(PlaceView frontier) {
  if (!(frontier_ < frontier)) return;
  frontier_ = copy_of(frontier);
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    if (ports_[port] != Placing::none) context_.ports[port].batch->make_places().frontier = frontier_;
  }
}

OutputPlacer::Progress OutputPlacer::save() const {
  Progress saved = progress_;
  saved.unanswered.assign(unanswered_.begin(), unanswered_.end());
  return saved;
}

void OutputPlacer::restore(Progress progress) {
  unanswered_.assign(progress.unanswered.begin(), progress.unanswered.end());
  progress.unanswered.clear();
  progress_ = std::move(progress);
}

}  // namespace weir::detail
