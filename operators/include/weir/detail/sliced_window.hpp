#pragma once

#include "weir/detail/combiner.hpp"

namespace weir::detail {

/// Where a sliced window operator is in its firings.
struct SliceProgress {
  enum class Phase : std::uint8_t { between, build_front, extend_back, emit, retire };
  /// Keys that a former instance had fired further than this one, before a rescale.
  struct Ahead {
    KeyRange keys;
    Millis next_start = 0;
    WEIR_FIELDS(Ahead, keys, next_start)
  };

  KeyRange keys;
  /// The window being fired, or else the first that the watermark has not passed.
  Millis next_start = min_time;
  Phase phase = Phase::between;
  /// The slices before or after this time are still to be handled in this phase.
  Millis edge = 0;
  ScanCursor cursor;
  /// The running window does not match `next_start`, and must be built anew.
  bool stale = false;
  std::vector<Ahead> ahead;

  /// What an instance with `keys` goes on from, given what all former instances saved.
  static SliceProgress restore(const std::vector<SliceProgress>& saved, KeyRange keys);
  bool already_fired(std::uint64_t key_hash) const;
};
WEIR_RECORD(SliceProgress, keys, next_start, phase, edge, cursor, stale, ahead);

/// Tumbling and sliding windows on slices: time is cut at every window's start and end, and a record touches one slice.
///
/// Overlapping windows are fired from one running window per key, kept as two stacks. Its front, up to a boundary that
/// depends on the time alone, is built newest slice first, noting for each slice what lies after it; so a slice leaves
/// by assignment. Its back takes slices as they enter. Each slice is merged twice, however many windows it is in.
template <class Logic, bool Overlapping>
class SlicedWindow final : public WindowOperator<Logic> {
  using Base = WindowOperator<Logic>;
  using Base::context_, Base::logic_, Base::out_, Base::spec;
  using typename Base::Accumulator, typename Base::K, typename Base::T;
  using Phase = SliceProgress::Phase;
  using Part = std::optional<Accumulator>;
  using Running = std::pair<Part, Part>;
  using Slice = Space<K, Accumulator>;

public:
  SlicedWindow(OperatorContext& context, Logic logic)
      : Base{context, std::move(logic)},
        slices_{context.state.table<K, Accumulator>("slices")},
        saved_{context.state.list<SliceProgress>("progress", Redistribution::all)},
        at_{SliceProgress::restore(saved_, context.state.key_range())},
        cache_{spec()} {
    if constexpr (Overlapping) {
      if (spec().size <= spec().slide) return;
      running_ = &context.state.table<K, Running>("running window");
      after_ = &context.state.table<K, Part>("after each slice");
    }
  }

  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override {
    if constexpr (Commutative<typename Logic::Aggregate>) {
      if (input == partials_input) return add_partials(batch, from, to);
    }
    do {
      from = add_block(batch, from, std::min(to, from + block));
    } while (from < to && !out_.full());
    return from;
  }

  bool fire(std::size_t limit) override {
    if (context_.watermark < next_due_) return true;
    cache_.clear();
    const Millis first_open =
        spec().first_start(std::clamp(context_.watermark, -2 * latest_window_time, 2 * latest_window_time) + 1);
    for (std::size_t work = 0; at_.phase != Phase::between || begin_window(first_open);) {
      if (work >= limit || out_.full()) return false;
      work += 1 + step(limit);
    }
    at_.next_start = std::max(at_.next_start, first_open);
    at_.ahead.clear();
    drop_expired();
    next_due_ = std::min(at_.next_start + spec().size - 1, first_expiry().value_or(max_time));
    return true;
  }

  void before_snapshot(CheckpointId) override { saved_ = {at_}; }

  void report() override {
    const auto start = next_window();
    context_.metrics.next_firing = start ? known_time(*start + spec().size - 1) : std::nullopt;
    context_.metrics.open_windows = slices_.resident();
    context_.metrics.timers = start ? 1 : 0;
  }

private:
  static constexpr std::size_t block = 64;

  /// Finds every record's likely slot first, so that the cache misses of a block overlap.
  std::size_t add_block(Batch& batch, std::size_t from, std::size_t to) {
    const T* const values = values_of<T>(batch);
    const Millis* const times = batch.times();
    const Tag* const tags = batch.tags();
    struct Guess {
      Slice* slice;
      typename Slice::Slot* slot;
    } guesses[block];
    std::size_t end = from;
    for (; end < to; ++end) {
      auto* const slice = cache_.find<Slice>(times[end]);
      if (slice == nullptr) [[unlikely]]
        break;
      guesses[end - from] = {slice, slice->guess(tags[end])};
    }
    const std::size_t generation = slices_.generation();
    for (std::size_t i = from; i < end; ++i) {
      const auto& key = std::invoke(logic_.key_of, values[i]);
      const auto [slice, slot] = guesses[i - from];
      if (Accumulator* total = slice->edit_at(slot, {key, tags[i]})) [[likely]] {
        logic_.aggregate.add(*total, values[i]);
        continue;
      }
      logic_.aggregate.add((*slice)[{key, tags[i]}], values[i]);
      if (slices_.generation() != generation) return i + 1;
    }
    if (end == to) return to;
    const auto& key = std::invoke(logic_.key_of, values[end]);
    add_slowly(values[end], times[end], {key, tags[end]});
    return end + 1;
  }

  /// Their time is their slice's name, and their senders have seen to it that all its windows are open.
  std::size_t add_partials(Batch& batch, std::size_t from, std::size_t to) {
    const auto* const partials = values_of<Partial<K, Accumulator>>(batch);
    const Millis name = batch.times()[from];
    Slice& slice = open_slice(name);
    if (batch.times()[batch.size() - 1] == name) slice.reserve(batch.size() - from);
    for (; from < to && batch.times()[from] == name; ++from) {
      if (from + prefetch_distance < to) slice.guess(batch.tags()[from + prefetch_distance]);
      logic_.aggregate.merge(slice[{partials[from].key, batch.tags()[from]}], partials[from].total);
    }
    return from;
  }

  Slice& open_slice(Millis name) {
    next_due_ = std::min(next_due_, spec().expiry(spec().last_start(name) + spec().size));
    return slices_.space(name);
  }

  [[gnu::noinline]] void add_slowly(const T& record, Millis time, KeyRef<K> key) {
    check_window_time(time);
    const Millis size = spec().size;
    const Millis first = spec().first_start(time);
    const Millis last = spec().last_start(time);
    if (first > last) return this->refuse(record, time, std::nullopt);
    if (this->expired(last + size)) return this->refuse(record, time, spec().expiry(last + size));

    const Millis name = spec().slice_of(time);
    Slice& slice = open_slice(name);
    logic_.aggregate.add(slice[key], record);
    if (first + size - 1 > context_.watermark) return cache_.remember(last, time, &slice);

    Millis start = first;
    if (this->expired(first + size)) {
      count_partly_late(context_, spec().expiry(first + size));
      start = spec().first_start(context_.watermark - spec().lateness + 1);
    }
    for (; start <= last && start + size - 1 <= context_.watermark; start += spec().slide) refire(key, start);
    if constexpr (Overlapping) {
      if (running_ != nullptr && name >= at_.next_start && !rebuilds()) repair_running(key, name, record);
    }
  }

  Window window_at(Millis start) const { return {timestamp(start), timestamp(start + spec().size)}; }

  void refire(KeyRef<K> key, Millis start) {
    if constexpr (Overlapping) {
      Part total;
      for (auto name = slices_.first_space(start); name && *name < start + spec().size;
           name = slices_.first_space(*name + 1)) {
        if (const auto* part = slices_.space(*name).find(key)) append(total, *part);
      }
      this->emit(key.key, window_at(start), Firing::update, *total);
    } else {
      this->emit(key.key, window_at(start), Firing::update, *slices_.space(start).find(key));
    }
  }

  std::optional<Millis> next_window() const {
    const auto slice = slices_.first_space(at_.next_start);
    return slice ? std::optional{std::max(at_.next_start, spec().first_start(*slice))} : std::nullopt;
  }

  bool begin_window(Millis first_open) {
    const auto start = next_window();
    if (!start || *start >= first_open) return false;
    at_.next_start = *start;
    if (running_ == nullptr) {
      enter(Phase::emit, 0);
    } else if (rebuilds()) {
      drop_running();
      enter(Phase::build_front, boundary());
    } else {
      enter(Phase::extend_back, *start + spec().size - spec().slide);
    }
    return true;
  }

  void enter(Phase phase, Millis edge) {
    at_.phase = phase;
    at_.edge = edge;
    at_.cursor = {};
  }

  void end_window() {
    at_.next_start += spec().slide;
    at_.stale = false;
    enter(Phase::between, 0);
    drop_expired();
  }

  /// Scans on through a space, counting the entries into `work`; true once it is through.
  template <class V, class Visit>
  bool scan(Space<K, V>& space, std::size_t limit, std::size_t& work, Visit visit) {
    // A shard costs the same to look through however few of its entries are wanted, so take more than the limit.
    space.scan(at_.cursor, limit < 64 ? limit : limit * 4, [&](KeyRef<K> key, const V& value) {
      visit(key, value);
      ++work;
    });
    return at_.cursor.done();
  }

  void emit_on_time(const K& key, const Accumulator& total) {
    if (at_.ahead.empty() || !at_.already_fired(hash_key(key)))
      this->emit(key, window_at(at_.next_start), Firing::on_time, total);
  }

  std::size_t step(std::size_t limit) {
    std::size_t work = 0;
    const Millis end = at_.next_start + spec().size;
    const bool emitting = at_.phase == Phase::emit;
    if (running_ == nullptr) {
      if (scan(slices_.space(at_.next_start), limit, work,
               [&](KeyRef<K> key, const Accumulator& total) { emit_on_time(key.key, total); }))
        end_window();
    } else if constexpr (Overlapping) {
      switch (at_.phase) {
        case Phase::build_front: build_front(limit, work); break;
        case Phase::extend_back: extend_back(limit, work); break;
        case Phase::emit: emit_running(limit, work); break;
        default: retire(limit, work); break;
      }
    }
    if (emitting) count_firing(context_, end, work);
    return work;
  }

  std::optional<Millis> first_expiry() const {
    const auto slice = slices_.first_space();
    return slice ? std::optional{spec().expiry(spec().last_start(*slice) + spec().size)} : std::nullopt;
  }

  void drop_expired() {
    for (auto slice = slices_.first_space(); slice && *slice < at_.next_start && first_expiry() <= context_.watermark;
         slice = slices_.first_space())
      slices_.drop(*slice);
  }

  // The running window.

  /// Where the next window's front ends and its back begins.
  Millis boundary() const {
    return at_.next_start + floor_mod(spec().offset - at_.next_start, spec().size / spec().slide * spec().slide);
  }
  bool rebuilds() const {
    return at_.stale || boundary() - at_.next_start == (spec().size / spec().slide - 1) * spec().slide;
  }

  void append(Part& total, const Accumulator& later) const {
    if (total) logic_.aggregate.merge(*total, later);
    else total = later;
  }

  void drop_running() {
    running_->drop(0);
    while (const auto name = after_->first_space()) after_->drop(*name);
  }

  void build_front(std::size_t limit, std::size_t& work) {
    const auto name = slices_.last_space(at_.edge);
    if (!name || *name < at_.next_start) return enter(Phase::extend_back, boundary());
    auto& running = running_->space();
    auto& after = after_->space(*name);
    after.reserve(slices_.space(*name).resident());
    running.reserve(slices_.space(*name).resident());
    const bool through = scan(slices_.space(*name), limit, work, [&](KeyRef<K> key, const Accumulator& part) {
      Part& front = running[key].first;
      after[key] = front;
      append(front, part);
    });
    if (through) enter(Phase::build_front, *name);
  }

  void extend_back(std::size_t limit, std::size_t& work) {
    const auto name = slices_.first_space(at_.edge);
    if (!name || *name >= at_.next_start + spec().size) return enter(Phase::emit, 0);
    auto& running = running_->space();
    if (scan(slices_.space(*name), limit, work,
             [&](KeyRef<K> key, const Accumulator& part) { append(running[key].second, part); }))
      enter(Phase::extend_back, *name + 1);
  }

  void emit_running(std::size_t limit, std::size_t& work) {
    const bool through = scan(running_->space(), limit, work, [&](KeyRef<K> key, const Running& parts) {
      if (!parts.first || !parts.second) return emit_on_time(key.key, parts.first ? *parts.first : *parts.second);
      Accumulator total = *parts.first;
      logic_.aggregate.merge(total, *parts.second);
      emit_on_time(key.key, total);
    });
    if (through) enter(Phase::retire, 0);
  }

  /// Takes the slices that the next window lacks out of the front.
  void retire(std::size_t limit, std::size_t& work) {
    if (boundary() == at_.next_start) drop_running();
    const auto name = after_->first_space();
    if (!name || *name >= at_.next_start + spec().slide) return end_window();
    auto& running = running_->space();
    const bool through = scan(after_->space(*name), limit, work, [&](KeyRef<K> key, const Part& rest) {
      Running& parts = running[key];
      parts.first = rest;
      if (!parts.first && !parts.second) running.erase(key);
    });
    if (!through) return;
    after_->drop(*name);
    enter(Phase::retire, 0);
  }

  /// A record has gone into a slice that the running window already holds.
  void repair_running(KeyRef<K> key, Millis changed, const T& record) {
    if (changed >= boundary()) {
      Part& back = running_->space()[key].second;
      if (!back) back = Accumulator{};
      return logic_.aggregate.add(*back, record);
    }
    Part front;
    for (auto name = slices_.last_space(boundary()); name && *name >= at_.next_start;
         name = slices_.last_space(*name)) {
      if (const auto* part = slices_.space(*name).find(key)) {
        after_->space(*name)[key] = front;
        append(front, *part);
      }
    }
    running_->space()[key].first = std::move(front);
  }

  Table<K, Accumulator>& slices_;
  Table<K, Running>* running_ = nullptr;
  Table<K, Part>* after_ = nullptr;
  std::vector<SliceProgress>& saved_;
  SliceProgress at_;
  SliceCache cache_;
  /// No watermark below this changes anything.
  Millis next_due_ = min_time;
};

}  // namespace weir::detail
