#pragma once

#include <span>

#include "weir/detail/partial.hpp"
#include "weir/detail/slice_cache.hpp"
#include "weir/detail/slice_log.hpp"
#include "weir/detail/upcoming_records.hpp"
#include "weir/detail/window_logic.hpp"

// The typed loops under SlicedWindow (operators/src/sliced_window.hpp), which has the rules.
// A slice is a namespace of a table, named by the time at which it starts.
namespace weir::detail {

/// One step of a scan through a namespace: it goes on from `cursor`, over about `limit` entries.
struct ScanStep {
  ScanCursor& cursor;
  std::size_t limit;
};

/// A window that the watermark has completed.
struct OnTimeFiring {
  Window window;
  /// Keys whose former instance had fired it already, before a rescale. Nearly always empty.
  std::span<const KeyRange> fired_before;

  bool has_fired(std::uint64_t key_hash) const;
};

/// Windows that have fired, and that all hold one slice which has changed since.
struct UpdatedWindows {
  /// Earliest first.
  std::span<const Window> windows;
  Millis changed_slice;
  /// All that are in any of them, oldest first.
  std::span<const Millis> slices;
};

/// The two stacks from which overlapping windows fire. The scans return how many entries they went through.
class RunningWindowKernel {
public:
  /// Each key's front and back, in namespace 0.
  virtual TableBase& running() = 0;
  /// For each slice in the front, and each of its keys: the total of the front's later slices.
  virtual TableBase& after() = 0;

  virtual std::size_t push_front(Millis slice, ScanStep step) = 0;
  virtual std::size_t push_back(Millis slice, ScanStep step) = 0;
  /// Takes the front's oldest slice out of it.
  virtual std::size_t pop_front(Millis slice, ScanStep step) = 0;
  virtual std::size_t emit_running(const OnTimeFiring& firing, ScanStep step) = 0;

  /// These mend one record's key, after the record went into a slice that the running window holds already.
  virtual void add_to_back(Batch& batch, std::size_t index) = 0;
  virtual void rebuild_front(Batch& batch, std::size_t index, std::span<const Millis> slices_newest_first) = 0;

protected:
  ~RunningWindowKernel() = default;
};

class SliceKernel {
public:
  virtual ~SliceKernel();

  /// Each key's accumulator in each slice.
  virtual TableBase& slices() = 0;
  /// Null unless the aggregate can merge in any order.
  virtual SliceLog* log() = 0;
  /// Declares its state. Called once, and only if windows overlap.
  virtual RunningWindowKernel& declare_running_window();

  /// Adds records to their slices up to the first whose slice is not in `cache`, and returns that one's index.
  virtual std::size_t add_cached(Batch& batch, std::size_t from, std::size_t to, const SliceCache& cache) = 0;
  virtual void add(Batch& batch, std::size_t index, SpaceBase& slice) = 0;
  /// Merges a Combiner's partials, all of one slice.
  virtual void merge_partials(Batch& batch, std::size_t from, std::size_t to, SpaceBase& slice) = 0;

  /// Emits a window that is a single slice. Returns how many keys it went through.
  virtual std::size_t emit_slice(SpaceBase& slice, const OnTimeFiring& firing, ScanStep step) = 0;
  /// Emits a window by merging its slices and their logs, for tags that the table has in memory. Returns how many keys.
  virtual std::size_t emit_merged(std::span<const Millis> slices, const OnTimeFiring& firing, std::uint64_t from,
                                  std::uint64_t to) = 0;
  /// Emits windows again for the key of a record that has just been added to one of their slices.
  virtual void emit_updates(Batch& batch, std::size_t index, const UpdatedWindows& updated) = 0;

  /// The slice of a record's time. The engine sets it.
  std::function<std::int64_t(Millis)> slice_of;
};

using MakeSliceKernel = std::function<std::unique_ptr<SliceKernel>(OperatorContext&)>;

/// Enough for windows that do not overlap.
template <class Logic>
class SliceKernelOf : public SliceKernel {
protected:
  using T = typename Logic::T;
  using K = typename Logic::K;
  using Accumulator = typename Logic::Accumulator;
  using Slice = Space<K, Accumulator>;
  static constexpr bool has_log = Commutative<typename Logic::Aggregate>;

public:
  SliceKernelOf(OperatorContext& context, Logic logic)
      : context_{context}, logic_{std::move(logic)}, slices_{context.state.table<K, Accumulator>("slices")} {
    if constexpr (has_log) log_.emplace(context.state, "slices", slices_, logic_.aggregate);
  }

  TableBase& slices() final { return slices_; }
  SliceLog* log() final {
    if constexpr (has_log) return &*log_;
    else return nullptr;
  }

  /// Finds the likely slots of a block of records first, so that their cache misses overlap.
  std::size_t add_cached(Batch& batch, std::size_t from, std::size_t to, const SliceCache& cache) final {
    constexpr std::size_t block = 64;
    const UpcomingRecords<T, decltype(logic_.key_of)> upcoming{context_, batch, from, logic_.key_of, &slice_of};
    const T* const values = values_of<T>(batch);
    const Millis* const times = batch.times();
    const Tag* const tags = batch.tags();
    struct Guess {
      Slice* slice;
      typename Slice::Slot* slot;
    } guesses[block];

    while (from < to) {
      const std::size_t first = from;
      std::size_t end = first;
      for (const std::size_t last = std::min(to, first + block); end < last; ++end) {
        auto* const slice = static_cast<Slice*>(cache.find<SpaceBase>(times[end]));
        if (slice == nullptr) [[unlikely]]
          break;
        guesses[end - first] = {slice, slice->guess(tags[end])};
      }
      if (end == first) break;

      const std::size_t generation = slices_.generation();
      for (; from < end; ++from) {
        const auto& key = std::invoke(logic_.key_of, values[from]);
        const auto [slice, slot] = guesses[from - first];
        if (Accumulator* total = slice->edit_at(slot, {key, tags[from]})) [[likely]] {
          logic_.aggregate.add(*total, values[from]);
          continue;
        }
        logic_.aggregate.add((*slice)[{key, tags[from]}], values[from]);
        // Slots have moved, so the remaining guesses are void.
        if (slices_.generation() != generation) end = from + 1;
      }
    }
    return from;
  }

  void add(Batch& batch, std::size_t index, SpaceBase& slice) final {
    const T& record = values_of<T>(batch)[index];
    const auto& key = std::invoke(logic_.key_of, record);
    logic_.aggregate.add(static_cast<Slice&>(slice)[{key, batch.tags()[index]}], record);
  }

  void merge_partials(Batch& batch, std::size_t from, std::size_t to, SpaceBase& space) final {
    if constexpr (Commutative<typename Logic::Aggregate>) {
      auto& slice = static_cast<Slice&>(space);
      using Part = Partial<K, Accumulator>;
      const auto key_of = &Part::key;
      const UpcomingRecords<Part, K Part::*> upcoming{context_, batch, from, key_of, &slice_of};
      const auto* const partials = values_of<Part>(batch);
      const Tag* const tags = batch.tags();
      for (; from < to; ++from) {
        if (from + prefetch_distance < to) slice.guess(tags[from + prefetch_distance]);
        logic_.aggregate.merge(slice[{partials[from].key, tags[from]}], partials[from].total);
      }
    }
  }

  std::size_t emit_slice(SpaceBase& slice, const OnTimeFiring& firing, ScanStep step) final {
    return static_cast<Slice&>(slice).scan(step.cursor, step.limit, [&](KeyRef<K> key, const Accumulator& total) {
      emit_on_time(key.key, firing, total);
    });
  }

  std::size_t emit_merged(std::span<const Millis> slices, const OnTimeFiring& firing, std::uint64_t from,
                          std::uint64_t to) final {
    const auto emit = [&](const K& key, const Accumulator& total) { emit_on_time(key, firing, total); };
    if constexpr (has_log) return log_->merge_slices(slices, from, to, emit);
    else return 0;
  }

  void emit_updates(Batch& batch, std::size_t index, const UpdatedWindows& updated) override {
    const auto& key = std::invoke(logic_.key_of, std::as_const(values_of<T>(batch)[index]));
    const Accumulator* total = slices_.space(updated.changed_slice).find({key, batch.tags()[index]});
    logic_.emit(context_, key, updated.windows.front(), Firing::update, *total);
  }

protected:
  void emit_on_time(const K& key, const OnTimeFiring& firing, const Accumulator& total) {
    if (!firing.fired_before.empty() && firing.has_fired(hash_key(key))) return;
    logic_.emit(context_, key, firing.window, Firing::on_time, total);
  }

  OperatorContext& context_;
  Logic logic_;
  Table<K, Accumulator>& slices_;
  std::optional<std::conditional_t<has_log, SliceLogOf<K, typename Logic::Aggregate>, None>> log_;
};

/// Adds what overlapping windows need. The aggregate must be commutative.
template <class Logic>
class SlidingKernelOf final : public SliceKernelOf<Logic>, private RunningWindowKernel {
  using Base = SliceKernelOf<Logic>;
  using Base::context_, Base::logic_, Base::slices_;
  using typename Base::Accumulator, typename Base::K, typename Base::T;
  /// The total of some slices, or nothing if the key is in none of them.
  using Part = std::optional<Accumulator>;
  using FrontAndBack = std::pair<Part, Part>;

public:
  using Base::Base;

  RunningWindowKernel& declare_running_window() override {
    running_ = &context_.state.template table<K, FrontAndBack>("running window");
    after_ = &context_.state.template table<K, Part>("after each slice");
    return *this;
  }

  /// Each window is a part up to the changed slice and a part after it, and each slice is merged into one such part
  /// once.
  void emit_updates(Batch& batch, std::size_t index, const UpdatedWindows& updated) override {
    const auto& key = std::invoke(logic_.key_of, std::as_const(values_of<T>(batch)[index]));
    const auto add_slice = [&](Part& total, Millis slice) {
      if (const auto* part = slices_.space(slice).find({key, batch.tags()[index]})) merge_into(total, *part);
    };
    const auto after_change = std::upper_bound(updated.slices.begin(), updated.slices.end(), updated.changed_slice);
    // The total from each slice up to the changed one, the longest last.
    std::vector<std::pair<Millis, Accumulator>> earlier_parts;
    Part earlier;
    for (auto slice = after_change; slice != updated.slices.begin();) {
      --slice;
      add_slice(earlier, *slice);
      earlier_parts.emplace_back(*slice, *earlier);
    }
    Part later;
    auto next = after_change;
    for (const Window window : updated.windows) {
      while (earlier_parts.back().first < millis(window.start)) earlier_parts.pop_back();
      for (; next != updated.slices.end() && *next < millis(window.end); ++next) add_slice(later, *next);
      Accumulator total = earlier_parts.back().second;
      if (later) logic_.aggregate.merge(total, *later);
      logic_.emit(context_, key, window, Firing::update, total);
    }
  }

private:
  TableBase& running() override { return *running_; }
  TableBase& after() override { return *after_; }

  void merge_into(Part& total, const Accumulator& part) const {
    if (total) logic_.aggregate.merge(*total, part);
    else total = part;
  }

  std::size_t push_front(Millis slice, ScanStep step) override {
    auto& running = running_->space();
    auto& after = after_->space(slice);
    return slices_.space(slice).scan(step.cursor, step.limit, [&](KeyRef<K> key, const Accumulator& part) {
      Part& front = running[key].first;
      after[key] = front;
      merge_into(front, part);
    });
  }

  std::size_t push_back(Millis slice, ScanStep step) override {
    auto& running = running_->space();
    return slices_.space(slice).scan(step.cursor, step.limit, [&](KeyRef<K> key, const Accumulator& part) {
      merge_into(running[key].second, part);
    });
  }

  std::size_t pop_front(Millis slice, ScanStep step) override {
    auto& running = running_->space();
    return after_->space(slice).scan(step.cursor, step.limit, [&](KeyRef<K> key, const Part& rest) {
      auto& [front, back] = running[key];
      front = rest;
      if (!front && !back) running.erase(key);
    });
  }

  std::size_t emit_running(const OnTimeFiring& firing, ScanStep step) override {
    return running_->space().scan(step.cursor, step.limit, [&](KeyRef<K> key, const FrontAndBack& parts) {
      const auto& [front, back] = parts;
      if (!front || !back) return this->emit_on_time(key.key, firing, front ? *front : *back);
      Accumulator total = *front;
      logic_.aggregate.merge(total, *back);
      this->emit_on_time(key.key, firing, total);
    });
  }

  void add_to_back(Batch& batch, std::size_t index) override {
    const T& record = values_of<T>(batch)[index];
    const auto& key = std::invoke(logic_.key_of, record);
    Part& back = running_->space()[{key, batch.tags()[index]}].second;
    if (!back) back = Accumulator{};
    logic_.aggregate.add(*back, record);
  }

  void rebuild_front(Batch& batch, std::size_t index, std::span<const Millis> slices_newest_first) override {
    const auto& value = std::invoke(logic_.key_of, std::as_const(values_of<T>(batch)[index]));
    const KeyRef<K> key{value, batch.tags()[index]};
    Part front;
    for (const Millis slice : slices_newest_first) {
      const auto* part = slices_.space(slice).find(key);
      if (part == nullptr) continue;
      after_->space(slice)[key] = front;
      merge_into(front, *part);
    }
    running_->space()[key].first = std::move(front);
  }

  Table<K, FrontAndBack>* running_ = nullptr;
  Table<K, Part>* after_ = nullptr;
};

}  // namespace weir::detail
