#include "sliced_window.hpp"

#include "combiner.hpp"
#include "core/src/invariant.hpp"

namespace weir::detail {

bool OnTimeFiring::has_fired(std::uint64_t key_hash) const {
  return std::ranges::any_of(fired_before, [&](KeyRange keys) { return keys.contains(key_group_of(key_hash)); });
}

SliceKernel::~SliceKernel() = default;

RunningWindowKernel& SliceKernel::declare_running_window() {
  throw_broken_invariant("overlapping windows have a kernel that can merge", std::source_location::current());
}

SlicedWindow::SlicedWindow(OperatorContext& context, WindowSpec spec, std::unique_ptr<SliceKernel> kernel)
    : WindowEngine{context, std::move(spec)},
      kernel_{std::move(kernel)},
      slices_{kernel_->slices()},
      log_{kernel_->log()},
      partials_{log_ != nullptr ? &log_->partials() : nullptr},
      saved_{context.state.list<SliceProgress>("progress", Redistribution::all)},
      at_{SliceProgress::restore(saved_, context.state.key_range())},
      cache_{spec_} {
  if (spec_.size > spec_.slide) running_ = &kernel_->declare_running_window();
  kernel_->slice_of = [this](Millis time) {
    return spec_.slice_of(std::clamp(time, -latest_window_time, latest_window_time));
  };
  if (log_ != nullptr) log_->take_evictions([this](Millis slice) { return may_log(slice); });
}

/// A restored slice may have nothing but partials.
void SlicedWindow::start() {
  if (!logging()) return;
  for (auto name = partials_->first_space(); name; name = partials_->first_space(*name + 1)) slices_.open(*name);
}

bool SlicedWindow::may_log(Millis slice) const {
  // Each window reads all its slices, so with many a running window of plain entries costs less.
  constexpr Millis most_slides_in_a_window = 64;
  const bool takes_lookups = spec_.lateness > 0 && complete(spec_.first_start(slice));
  return !takes_lookups && spec_.size / most_slides_in_a_window <= spec_.slide;
}

std::size_t SlicedWindow::process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) {
  if (logging()) [[unlikely]] {
    give_up_running_window();
    if (const auto place = partials_->take_overgrown()) log_->compact(*place);
  }
  if (input == partials_input) return merge_partials(batch, from, to);
  do {
    from = kernel_->add_cached(batch, from, to, cache_);
    if (from == to) break;
    add_uncached(batch, from);
    ++from;
  } while (from < to && !output_full() && !std::exchange(brought_back_, false));
  return from;
}

/// Takes the partials of one slice.
std::size_t SlicedWindow::merge_partials(Batch& batch, std::size_t from, std::size_t to) {
  const Millis* const names = batch.times();
  const Millis name = names[from];
  invariant(!complete(spec_.first_start(name)), "pre-aggregated records arrive while all their windows are open");
  SpaceBase& slice = open_slice(name);
  if (names[batch.size() - 1] == name) slice.reserve(batch.size() - from);
  const Millis* const end = std::find_if(names + from, names + to, [&](Millis other) { return other != name; });
  to = static_cast<std::size_t>(end - names);
  kernel_->merge_partials(batch, from, to, slice);
  return to;
}

void SlicedWindow::add_uncached(Batch& batch, std::size_t index) {
  const Millis time = batch.times()[index];
  check_window_time(time);
  const Millis first = spec_.first_start(time);
  const Millis last = spec_.last_start(time);
  const bool between_windows = first > last;
  if (between_windows) return refuse(batch, index, time, std::nullopt);
  if (expired(last + spec_.size)) return refuse(batch, index, time, spec_.expiry(last + spec_.size));

  const Millis name = spec_.slice_of(time);
  SpaceBase& slice = open_slice(name);
  kernel_->add(batch, index, slice);
  if (!complete(first)) return cache_.remember(last, time, &slice);

  update_fired_windows(batch, index);
  const bool in_running_window = running_ != nullptr && name >= at_.next_start && !front_used_up();
  if (in_running_window) repair_running_window(batch, index, name);
}

/// Emits again each window of the record that has fired and has not expired.
void SlicedWindow::update_fired_windows(Batch& batch, std::size_t index) {
  const Millis time = batch.times()[index];
  Millis start = spec_.first_start(time);
  if (expired(start + spec_.size)) {
    count_partly_late(spec_.expiry(start + spec_.size));
    start = spec_.first_start(context_.watermark - spec_.lateness + 1);
  }
  updated_windows_.clear();
  for (; start <= time && complete(start); start += spec_.slide) updated_windows_.push_back(window_at(start));
  if (updated_windows_.empty()) return;
  const auto slices = slices_between(millis(updated_windows_.front().start), millis(updated_windows_.back().end));
  for (const Millis slice : slices) {
    const SliceLog::Place place{slice, PartialLogBase::partition_of(batch.tags()[index])};
    if (!logging() || partials_->partials_in(place) == 0) continue;
    log_->bring_back(place);
    brought_back_ = true;
  }
  kernel_->emit_updates(batch, index,
                        {.windows = updated_windows_, .changed_slice = spec_.slice_of(time), .slices = slices});
}

void SlicedWindow::repair_running_window(Batch& batch, std::size_t index, Millis changed_slice) {
  if (changed_slice >= boundary()) return running_->add_to_back(batch, index);
  slices_between(at_.next_start, boundary());
  std::ranges::reverse(listed_slices_);
  running_->rebuild_front(batch, index, listed_slices_);
}

SpaceBase& SlicedWindow::open_slice(Millis name) {
  next_due_ = std::min(next_due_, expiry_of_slice(name));
  return slices_.open(name);
}

/// Lists the slices that exist in [from, to), oldest first, into `listed_slices_`.
std::span<const Millis> SlicedWindow::slices_between(Millis from, Millis to) {
  listed_slices_.clear();
  for (auto name = slices_.first_space(from); name && *name < to; name = slices_.first_space(*name + 1))
    listed_slices_.push_back(*name);
  return listed_slices_;
}

bool SlicedWindow::fire(std::size_t limit) {
  if (context_.watermark < next_due_) return true;
  cache_.clear();
  if (logging()) give_up_running_window();
  const Millis watermark = std::clamp(context_.watermark, -2 * latest_window_time, 2 * latest_window_time);
  const Millis first_open = spec_.first_start(watermark + 1);
  std::size_t work = 0;
  while (at_.phase != Phase::between || begin_window(first_open)) {
    if (work >= limit || output_full()) return false;
    work += 1 + step(limit);
  }
  at_.next_start = std::max(at_.next_start, first_open);
  at_.ahead.clear();
  drop_expired();
  next_due_ = at_.next_start + spec_.size - 1;
  if (const auto oldest = slices_.first_space()) next_due_ = std::min(next_due_, expiry_of_slice(*oldest));
  return true;
}

/// The start of the next window that has any record.
std::optional<Millis> SlicedWindow::next_window() const {
  const auto slice = slices_.first_space(at_.next_start);
  if (!slice) return std::nullopt;
  return std::max(at_.next_start, spec_.first_start(*slice));
}

/// False if no window before `first_open` is left to fire.
bool SlicedWindow::begin_window(Millis first_open) {
  const auto start = next_window();
  if (!start || *start >= first_open) return false;
  at_.next_start = *start;
  if (logging()) {
    enter(Phase::merge);
  } else if (running_ == nullptr) {
    enter(Phase::emit);
  } else if (front_used_up()) {
    drop_running_window();
    enter(Phase::build_front, boundary());
  } else {
    enter(Phase::extend_back, *start + spec_.size - spec_.slide);
  }
  return true;
}

/// Returns how many entries it went through.
std::size_t SlicedWindow::step(std::size_t limit) {
  // A port has little room where records are large.
  limit = std::min(limit, context_.ports[0].room);
  // A shard costs the same to look through however few of its entries are wanted, so take more than the limit.
  const ScanStep scan{at_.cursor, limit < 64 ? limit : limit * 4};
  switch (at_.phase) {
    case Phase::build_front: return build_front(scan);
    case Phase::extend_back: return extend_back(scan);
    case Phase::emit: return emit(scan);
    case Phase::merge: return merge(limit);
    default: return retire(scan);
  }
}

std::size_t SlicedWindow::build_front(ScanStep scan) {
  const auto name = slices_.last_space(at_.edge);
  if (!name || *name < at_.next_start) {
    enter(Phase::extend_back, boundary());
    return 0;
  }
  const std::size_t keys = slices_.open(*name).resident();
  running_->after().open(*name).reserve(keys);
  running_->running().open(0).reserve(keys);
  const std::size_t work = running_->push_front(*name, scan);
  if (at_.cursor.done()) enter(Phase::build_front, *name);
  return work;
}

std::size_t SlicedWindow::extend_back(ScanStep scan) {
  const auto name = slices_.first_space(at_.edge);
  if (!name || *name >= at_.next_start + spec_.size) {
    enter(Phase::emit);
    return 0;
  }
  const std::size_t work = running_->push_back(*name, scan);
  if (at_.cursor.done()) enter(Phase::extend_back, *name + 1);
  return work;
}

std::size_t SlicedWindow::emit(ScanStep scan) {
  const auto fired_before = at_.fired_before();
  const OnTimeFiring firing{window_at(at_.next_start), fired_before};
  const std::size_t keys = running_ != nullptr ? running_->emit_running(firing, scan)
                                               : kernel_->emit_slice(slices_.open(at_.next_start), firing, scan);
  count_firing(millis(firing.window.end), keys);
  if (!at_.cursor.done()) return keys;
  if (running_ != nullptr) enter(Phase::retire);
  else end_window();
  return keys;
}

/// Takes the slices that the next window lacks out of the front.
std::size_t SlicedWindow::retire(ScanStep scan) {
  if (boundary() == at_.next_start) drop_running_window();
  const auto name = running_->after().first_space();
  if (!name || *name >= at_.next_start + spec_.slide) {
    end_window();
    return 0;
  }
  const std::size_t work = running_->pop_front(*name, scan);
  if (at_.cursor.done()) {
    running_->after().drop(*name);
    enter(Phase::retire);
  }
  return work;
}

/// Takes whole partitions of the log if it can, as one that is cut is read twice.
std::size_t SlicedWindow::merge(std::size_t limit) {
  invariant(log_ != nullptr, "a window that was cut off while it merged its slices has the same aggregate");
  const auto slices = slices_between(at_.next_start, at_.next_start + spec_.size);
  const std::uint64_t from = at_.cursor.tag;
  std::size_t partials = 0;
  std::uint32_t partition = PartialLogBase::partition_of(from);
  for (; partials < limit && partition < PartialLogBase::partitions; ++partition) {
    for (const Millis slice : slices) partials += partials_->partials_in({slice, partition});
  }
  std::uint64_t to = PartialLogBase::first_tag_of(partition);
  for (const Millis slice : slices) to = slices_.open(slice).load_range(from, to, std::max(limit, partials));
  if (const auto whole = PartialLogBase::first_tag_of(PartialLogBase::partition_of(to)); whole > from) to = whole;

  const auto fired_before = at_.fired_before();
  const OnTimeFiring firing{window_at(at_.next_start), fired_before};
  const std::size_t keys = kernel_->emit_merged(slices, firing, from, to);
  count_firing(millis(firing.window.end), keys);
  at_.cursor.tag = to;
  if (at_.cursor.done()) end_window();
  return std::max(keys, partials);
}

/// The slices' tables no longer have all, so a window that is under way goes on by merging. Both go by tag.
void SlicedWindow::give_up_running_window() {
  if (at_.phase == Phase::retire) end_window();
  else if (at_.phase == Phase::emit) at_.phase = Phase::merge;
  else if (at_.phase != Phase::between && at_.phase != Phase::merge) enter(Phase::merge);
  if (running_ != nullptr) drop_running_window();
  at_.stale = true;
}

void SlicedWindow::enter(Phase phase, Millis edge) {
  at_.phase = phase;
  at_.edge = edge;
  at_.cursor = {};
}

void SlicedWindow::end_window() {
  at_.next_start += spec_.slide;
  at_.stale = at_.phase == Phase::merge;
  enter(Phase::between);
  drop_expired();
}

/// Where the next window's front ends and its back begins.
Millis SlicedWindow::boundary() const {
  const Millis whole_slides = spec_.size / spec_.slide * spec_.slide;
  return at_.next_start + floor_mod(spec_.offset - at_.next_start, whole_slides);
}

/// Whether the next window must build its front anew, as it does once for each boundary.
bool SlicedWindow::front_used_up() const {
  const Millis longest_front = (spec_.size / spec_.slide - 1) * spec_.slide;
  return at_.stale || boundary() - at_.next_start == longest_front;
}

void SlicedWindow::drop_running_window() {
  running_->running().drop(0);
  TableBase& after = running_->after();
  while (const auto name = after.first_space()) after.drop(*name);
}

Millis SlicedWindow::expiry_of_slice(Millis name) const { return spec_.expiry(spec_.last_start(name) + spec_.size); }

void SlicedWindow::drop_expired() {
  while (const auto oldest = slices_.first_space()) {
    const bool still_to_fire = *oldest >= at_.next_start;
    if (still_to_fire || expiry_of_slice(*oldest) > context_.watermark) return;
    slices_.drop(*oldest);
    if (partials_ != nullptr) partials_->drop(*oldest);
  }
}

void SlicedWindow::report() {
  const auto start = next_window();
  context_.metrics.next_firing = start ? known_time(*start + spec_.size - 1) : std::nullopt;
  context_.metrics.open_windows = slices_.resident();
  context_.metrics.timers = start ? 1 : 0;
}

}  // namespace weir::detail
