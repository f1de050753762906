#include "aggregator.hpp"
#include "weir/state.hpp"

namespace weir::detail::query {
namespace {

/// Whether a key follows from the end of the window, which is the state's namespace.
bool follows_from_window(const Relation& grouped, std::size_t key) {
  const auto end = grouped.as<Grouping>()->window_end;
  const std::vector<Attribute>& columns = grouped.inputs[0]->columns;
  if (!end || !columns[key].window || columns[key].window != columns[*end].window) return false;
  return columns[key].role != Attribute::Role::window_start || columns[key].window->kind != WindowShape::Kind::session;
}

/// A window's groups are emitted when it closes. Other groups, and those of a closed window that still takes rows,
/// emit their net change after each run of rows.
class GroupingOperator final : public RowOperator {
public:
  GroupingOperator(OperatorContext& context, const StepSetup& setup)
      : RowOperator{context, setup},
        saved_{context.state.list<Progress>("firing", Redistribution::split)},
        aggregator_{context, *setup.inputs[0], setup.keys[0], grouping_.calls, setup.retracts, ttl_},
        results_{empty_columns(out().schema()->fields().subspan(grouping_.keys.size()))} {
    for (const std::size_t key : setup.keys[0]) scanned_keys_.emplace_back(setup.inputs[0]->fields()[key].type);
  }

  void start() override {
    if (saved_.size() == 1 && !context_.state.rescaled()) progress_ = saved_[0];
    else if (grouping_.lateness > 0) progress_.fired = context_.watermark;
  }
  void before_snapshot(CheckpointId) override { saved_ = {progress_}; }

  bool fire(std::size_t limit) override {
    if (shape_ == nullptr && !setup_.at_end) return true;
    const bool needs_a_row = setup_.batch && grouping_.keys.empty() && context_.watermark == max_time;
    if (needs_a_row && !aggregator_.groups().first_space()) {
      aggregator_.emit_for_no_rows(out().columns());
      out().finish_row();
    }
    while (const auto end = aggregator_.groups().first_space(progress_.window)) {
      if (closing_time(*end) > context_.watermark) break;
      progress_.window = *end;
      while (closing_time(*end) > progress_.fired && !progress_.cursor.done()) {
        if (limit == 0 || output_full()) return false;
        limit -= std::min(limit, 1 + emit_window(*end, std::min(limit, context_.ports[0].room)));
      }
      progress_.cursor = {};
      if (has_expired(*end)) aggregator_.drop(*end);
      else ++progress_.window;
    }
    progress_ = {.fired = grouping_.lateness > 0 ? context_.watermark : min_time};
    return true;
  }

  Nanos next_tick() override { return ttl_.next_sweep(); }
  void tick(std::size_t limit) override {
    ttl_.read_clock();
    if (!ttl_ || aggregator_.sweep(limit)) ttl_.rest();
    else ttl_.pause();
  }

  void report() override {
    if (shape_ == nullptr) return;
    const auto first = aggregator_.groups().first_space();
    context_.metrics.open_windows = aggregator_.groups().resident();
    context_.metrics.next_firing = known_time(first ? closing_time(*first) : max_time);
  }

private:
  struct Progress {
    /// With allowed lateness: the windows that closed by this watermark have been emitted.
    Millis fired = min_time;
    Millis window = min_time;
    ScanCursor cursor;
    WEIR_FIELDS(Progress, fired, window, cursor)
  };

  Millis closing_time(Millis end) const { return shape_ != nullptr ? shape_->closing_time(end) : max_time; }
  bool has_expired(Millis end) const {
    return saturating_add(closing_time(end), grouping_.lateness) <= context_.watermark;
  }

  std::size_t take(std::size_t, const ColumnBatch& rows, std::size_t from, std::size_t to) override {
    if (shape_ == nullptr) {
      if (setup_.at_end) accumulate(rows, from, to, 0);
      else emit_changes(rows, from, to, 0);
      return to;
    }
    const auto ends = rows.column(*grouping_.window_end).values<Millis>();
    for (std::size_t next = from; from < to; from = next) {
      const Millis end = ends[from];
      while (next < to && ends[next] == end) ++next;
      if (closing_time(end) > context_.watermark) {
        accumulate(rows, from, next, end);
      } else if (!has_expired(end)) {
        emit_changes(rows, from, next, end);
      } else {
        for (std::size_t row = from; row < next; ++row)
          drop_from_window(0, rows, row, *shape_, end, grouping_.lateness);
      }
    }
    return to;
  }

  void accumulate(const ColumnBatch& rows, std::size_t from, std::size_t to, Millis window) {
    aggregator_.find(rows, from, to, window);
    aggregator_.add(from, to);
    aggregator_.finish();
  }

  void emit_changes(const ColumnBatch& rows, std::size_t from, std::size_t to, Millis window) {
    groups_.build(aggregator_.find(rows, from, to, window));
    clear_columns(results_);
    std::uint32_t noted = 0;
    const auto note_results = [&](std::size_t row) {
      if (!aggregator_.has_rows(row)) return no_row;
      aggregator_.emit(row, results_);
      return noted++;
    };
    befores_.clear();
    for (const std::uint32_t first : groups_.firsts()) befores_.push_back(note_results(from + first));
    aggregator_.add(from, to);

    key_rows_.clear();
    result_rows_.clear();
    kinds_.clear();
    for (std::size_t group = 0; group < befores_.size(); ++group) {
      const std::size_t row = from + groups_.firsts()[group];
      const std::uint32_t before = befores_[group];
      const std::uint32_t after = note_results(row);
      const bool updates = before != no_row && after != no_row;
      if (updates && same_row(results_, before, after)) continue;
      if (before != no_row) add_change(row, before, updates ? RowKind::update_before : RowKind::remove);
      if (after != no_row) add_change(row, after, updates ? RowKind::update_after : RowKind::insert);
    }
    aggregator_.finish();

    std::size_t column = 0;
    for (const std::size_t key : grouping_.keys) out().column(column++).append_rows(rows.column(key), key_rows_);
    for (const Column& results : results_) out().column(column++).append_rows(results, result_rows_);
    out().finish_rows(kinds_.size());
    std::ranges::copy(kinds_, out().kinds().last(kinds_.size()).begin());
  }

  void add_change(std::size_t row, std::uint32_t results, RowKind kind) {
    key_rows_.push_back(static_cast<std::uint32_t>(row));
    result_rows_.push_back(results);
    kinds_.push_back(kind);
  }

  /// Returns how many groups it emitted.
  std::size_t emit_window(Millis end, std::size_t limit) {
    clear_columns(scanned_keys_);
    const std::size_t count =
        aggregator_.scan(end, progress_.cursor, limit, scanned_keys_, out().columns().subspan(grouping_.keys.size()));
    auto scanned = scanned_keys_.begin();
    for (std::size_t i = 0; i < grouping_.keys.size(); ++i) {
      const std::size_t key = grouping_.keys[i];
      if (!follows_from_window(*setup_.relation, key)) {
        out().column(i).append_range(*scanned++, 0, count);
        continue;
      }
      const Attribute& bound = planned_input().columns[key];
      const Millis value = bound.is_time()                             ? shape_->time_of(end)
                           : bound.role == Attribute::Role::window_end ? end
                                                                       : shape_->start_of(end);
      std::ranges::fill(out().column(i).extend<Millis>(count), value);
    }
    out().finish_rows(count);
    if (shape_ != nullptr && count > 0) {
      std::fill_n(out().times() + out().size() - count, count, closing_time(end));
      context_.metrics.firing_delay.observe(saturating_add(context_.clock.wall(), -closing_time(end)), count);
    }
    if (context_.firings != nullptr) log_firings(out().size() - count);
    return count;
  }

  void log_firings(std::size_t first_row) const {
    std::vector<SortKey> keys(grouping_.keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i].column = i;
    std::string order;
    for (std::size_t row = first_row; row < out().size(); ++row) {
      encode_order(order, out().columns(), row, keys);
      context_.firings->fired(order, min_time, row + 1);
    }
  }

  const Grouping& grouping_ = planned<Grouping>();
  /// Null without windows.
  const WindowShape* shape_ =
      grouping_.window_end ? planned_input().columns[*grouping_.window_end].window.get() : nullptr;
  std::vector<Progress>& saved_;
  Progress progress_;
  Aggregator aggregator_;

  KeyGroups groups_;
  /// The results of a run's groups, before it and after it.
  std::vector<Column> results_;
  RowList befores_;
  /// For each change: a row of the input with its key, its row of `results_`, and its kind.
  RowList key_rows_;
  RowList result_rows_;
  std::vector<RowKind> kinds_;
  std::vector<Column> scanned_keys_;
};

}  // namespace

Columns state_key_of(const Relation& grouped) {
  Columns key = grouped.as<Grouping>()->keys;
  std::erase_if(key, [&](std::size_t column) { return follows_from_window(grouped, column); });
  return key;
}

OperatorPtr grouping_operator(OperatorContext& context, const StepSetup& setup) {
  return std::make_unique<GroupingOperator>(context, setup);
}

}  // namespace weir::detail::query
