#include "actors/src/combining_gain.hpp"
#include "plain_aggregates.hpp"
#include "short_text_numbers.hpp"

namespace weir::detail::query {
namespace {

/// Folds rows into one partial for each key and slice, ahead of the shuffle.
///
/// It changes no result, and not which rows are late. It holds a row only while its own watermark has closed none of
/// the row's windows, and emits it before passing on one that does. The next step's watermark cannot be ahead of its
/// own, unless that went on while this was idle; so once it has been idle it holds nothing more. Any other row goes on
/// at once, as a partial of its own. All is emitted ahead of a barrier, so there is no state.
class PartialGroupingOperator final : public RowOperator {
public:
  PartialGroupingOperator(OperatorContext& context, const StepSetup& setup)
      : RowOperator{context, setup}, keys_{*setup.inputs[0], grouping_.keys}, aggregates_{context, grouping_.calls} {}

  bool fire(std::size_t) override {
    release(context_.watermark);
    return true;
  }
  void before_snapshot(CheckpointId) override { release(max_time); }
  void on_idle(bool idle) override {
    if (idle) release(max_time);
    has_been_idle_ = has_been_idle_ || idle;
    RowOperator::on_idle(idle);
  }

private:
  /// So many rows' keys and states stay in the cache while each aggregate goes through them.
  static constexpr std::size_t run_length = PackedKeyNumbers::longest_run;
  static constexpr std::size_t most_bytes = 4 << 20;
  static constexpr std::size_t most_slices = 64;
  /// No sum of decimals overflows within so many.
  static constexpr std::uint64_t most_rows = 1'000'000'000;

  /// Keys stay known when a slice is released, since the next mostly has the same. So many may be looked at in vain.
  static constexpr std::size_t most_waste = 1 << 18;

  struct Slice {
    WindowShape::Slice span;
    /// That of one of its rows.
    Millis time = 0;
    /// The watermark that closes its first window.
    Millis due = 0;
    /// Both by the keys' numbers.
    std::vector<std::byte> states;
    std::vector<std::uint8_t> has_rows;
  };

  std::size_t take(std::size_t, const ColumnBatch& rows, std::size_t from, std::size_t to) override {
    // Short runs mean that the job keeps up, and holding rows would only delay them.
    const bool backlog = rows.size() * 8 >= context_.ports[0].room || rows.size() >= run_length;
    if (has_been_idle_ || context_.keeps_records_apart || !backlog ||
        rows.column(grouping_.windows.time).may_have_nulls() || !gain_.pays(to - from)) {
      emit_singly(rows, from, to);
      return to;
    }
    do {
      const std::size_t end = hold(rows, from, std::min(to, from + run_length));
      gain_.on_records_combined(end - from);
      rows_held_ += end - from;
      from = end;
      if (is_full()) {
        release(max_time);
        numbers_.clear();
        short_texts_.clear();
        wasted_ = 0;
      }
    } while (from < to && !output_full());
    return from;
  }

  void number_keys(const ColumnBatch& rows, std::size_t from, std::size_t to) {
    const auto number = [&](std::size_t first, std::size_t last, PackedKeyNumbers::Number* numbers) {
      keys_.pack(rows.columns(), first, last);
      numbers_.number_all(keys_, numbers);
      return *numbers;
    };
    const auto texts =
        grouping_.keys.size() == 1 ? short_texts_in(rows.column(grouping_.keys[0]), from, to) : std::nullopt;
    if (!texts) return void(number(from, to, numbers_of_run_.data()));
    short_texts_.number_all(*texts, numbers_of_run_.data(),
                            [&](std::size_t i) { return number(from + i, from + i + 1, &numbers_of_run_[i]); });
  }

  /// Returns how far it got.
  std::size_t hold(const ColumnBatch& rows, std::size_t from, std::size_t to) {
    number_keys(rows, from, to);
    for (Slice* const slice : recent_) {
      if (slice != nullptr) widen(*slice);
    }
    const Millis* times = rows.column(grouping_.windows.time).values<Millis>().data() + from;
    std::array<Millis, run_length> local_room;
    const Millis* const local = in_utc_ ? times : local_room.data();
    if (!in_utc_)
      std::transform(times, times + (to - from), local_room.begin(),
                     [&](Millis time) { return shape_.zone.to_local(time); });
    std::array<std::byte*, run_length> states;
    std::size_t added = 0;
    std::size_t found = 0;
    while (found < to - from && slices_.size() <= most_slices) {
      found = find_states({local, to - from}, found, states);
      if (found == to - from || bring_forward(local[found], times[found])) continue;
      aggregates_.add(rows, from + added, std::span{states}.subspan(added, found - added));
      emit_singly(rows, from + found, from + found + 1);
      gain_.on_single_items(1);
      added = ++found;
    }
    aggregates_.add(rows, from + added, std::span{states}.subspan(added, found - added));
    return from + found;
  }

  /// Stops at the first row that is in neither of the two recent slices. It chooses between those without a branch.
  std::size_t find_states(std::span<const Millis> local, std::size_t index,
                          std::array<std::byte*, run_length>& states) {
    if (recent_[0] == nullptr) return index;
    const std::array<Slice*, 2> slices{recent_[0]->span.low < recent_[1]->span.low ? recent_[0] : recent_[1],
                                       recent_[0]->span.low < recent_[1]->span.low ? recent_[1] : recent_[0]};
    const Millis later_start = slices[1]->span.low;
    const std::size_t state_size = aggregates_.size();
    for (; index < local.size(); ++index) {
      Slice& slice = *slices[local[index] >= later_start ? 1 : 0];
      if (!slice.span.holds(local[index])) [[unlikely]]
        break;
      const std::size_t number = numbers_of_run_[index];
      states[index] = slice.states.data() + number * state_size;
      prefetch_line(states[index]);
      slice.has_rows[number] = 1;
    }
    return index;
  }

  /// A run's keys are all numbered first, so no state moves while the run is added.
  void widen(Slice& slice) const {
    slice.states.resize(numbers_.size() * aggregates_.size());
    slice.has_rows.resize(numbers_.size());
  }

  /// Makes a time's slice a recent one. False if it has closed.
  bool bring_forward(Millis local, Millis time) {
    auto place = slices_.upper_bound(local);
    if (place == slices_.end() || !place->second.span.holds(local)) {
      const Millis due = shape_.closing_time(shape_.first_end(local));
      if (due <= context_.watermark) return false;
      const WindowShape::Slice span = shape_.slice_of(local);
      place = slices_.try_emplace(place, span.high, Slice{.span = span, .time = time, .due = due});
    }
    widen(place->second);
    recent_ = {&place->second, recent_[0] != nullptr ? recent_[0] : &place->second};
    return true;
  }

  bool is_full() const {
    std::size_t bytes = numbers_.bytes();
    for (const auto& [end, slice] : slices_) bytes += slice.states.size() + slice.has_rows.size();
    return bytes > most_bytes || slices_.size() > most_slices || rows_held_ > most_rows || numbers_.full() ||
           wasted_ > most_waste;
  }

  void release(Millis watermark) {
    for (; !slices_.empty() && slices_.begin()->second.due <= watermark; slices_.erase(slices_.begin())) {
      const Slice& slice = slices_.begin()->second;
      std::size_t count = 0;
      for (std::size_t number = 0; number < slice.has_rows.size(); ++number) {
        if (slice.has_rows[number] == 0) continue;
        numbers_[number].unpack(out().columns().first(grouping_.keys.size()));
        aggregates_.emit(slice.states.data() + number * aggregates_.size(),
                         out().columns().subspan(grouping_.keys.size()));
        ++count;
      }
      std::ranges::fill(out().columns().back().extend<Millis>(count), slice.time);
      out().finish_rows(count);
      std::fill_n(out().times() + out().size() - count, count, slice.time);
      gain_.on_single_items(count);
      wasted_ += slice.has_rows.size();
      wasted_ -= std::min(wasted_, 8 * count);
      recent_ = {};
    }
    if (slices_.empty()) rows_held_ = 0;
  }

  void emit_singly(const ColumnBatch& rows, std::size_t from, std::size_t to) {
    std::size_t column = 0;
    for (const std::size_t key : grouping_.keys) out().column(column++).append_range(rows.column(key), from, to);
    for (const std::byte* const state : aggregates_.of_each_row(rows, from, to))
      aggregates_.emit(state, out().columns().subspan(column));
    out().columns().back().append_range(rows.column(grouping_.windows.time), from, to);
    finish_like(out(), rows, Rows::between(from, to));
  }

  const PartialGrouping& grouping_ = planned<PartialGrouping>();
  const WindowShape& shape_ = *grouping_.windows.shape;
  const bool in_utc_ = shape_.zone.name() == "UTC";
  PackedKeys keys_;
  PlainAggregates aggregates_;
  PackedKeyNumbers numbers_{keys_.words_per_key()};
  ShortTextNumbers short_texts_;
  std::array<PackedKeyNumbers::Number, run_length> numbers_of_run_{};

  /// By their ends.
  std::map<Millis, Slice> slices_;
  /// Both are null, or neither.
  std::array<Slice*, 2> recent_{};
  std::size_t wasted_ = 0;
  std::uint64_t rows_held_ = 0;
  CombiningGain gain_;
  bool has_been_idle_ = false;
};

}  // namespace

OperatorPtr partial_grouping_operator(OperatorContext& context, const StepSetup& setup) {
  return std::make_unique<PartialGroupingOperator>(context, setup);
}

}  // namespace weir::detail::query
