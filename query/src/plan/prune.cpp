#include <set>

#include "build.hpp"

namespace weir::detail::query {
namespace {

using ColumnSet = std::set<std::size_t>;

/// Shows a function each number of an input column that a step holds, to read or to change.
struct References {
  FunctionRef<void(std::size_t&)> visit;

  void each(std::size_t& column) const { visit(column); }
  void each(SortKey& key) const { visit(key.column); }
  void each(AggregateCall& call) const { each(call.argument, call.filter); }
  void each(Matching::Lookup& lookup) const { each(lookup.call); }
  void each(Matching::Formulas& formulas) const { each(formulas.lookups); }
  void each(Expr& value) const {
    value = renumber(value, [&](std::size_t column) {
      visit(column);
      return column;
    });
  }
  template <class T>
  void each(std::optional<T>& maybe) const {
    if (maybe) each(*maybe);
  }
  template <class T>
  void each(std::vector<T>& items) const {
    for (T& item : items) each(item);
  }
  template <class First, class Second, class... More>
  void each(First& first, Second& second, More&... more) const {
    each(first);
    each(second, more...);
  }

  void operator()(Calc& step) const { each(step.filter, step.values); }
  void operator()(ClockTime& step) const { each(step.column); }
  void operator()(Windowing& step) const { each(step.time, step.partition); }
  void operator()(Grouping& step) const { each(step.keys, step.calls, step.window_end); }
  void operator()(Over& step) const { each(step.partition, step.order, step.calls); }
  void operator()(Ranking& step) const { each(step.partition, step.order, step.window_end); }
  void operator()(Sorting& step) const { each(step.order); }
  void operator()(Joining& step) const { each(step.condition, step.keys[0], step.keys[1], step.rest); }
  void operator()(Unnesting& step) const { each(step.column); }
  void operator()(Matching& step) const { each(step.partition, step.order, step.conditions, step.measures); }
  void operator()(Normalizing& step) const { each(step.key); }
  void operator()(auto& /*step*/) const {}
};

std::size_t place_in(const ColumnSet& set, std::size_t column) {
  return static_cast<std::size_t>(std::distance(set.begin(), set.lower_bound(column)));
}

class Pruner {
public:
  explicit Pruner(bool keep_late_rows) : keep_late_rows_{keep_late_rows} {}

  /// The same rows with just these columns.
  Rel narrow(const Rel& relation, const ColumnSet& wanted) {
    // As in Flink, an OVER whose results nothing uses is not there, and so drops no late rows.
    if (relation->as<Over>() != nullptr && wanted.lower_bound(relation->inputs[0]->width()) == wanted.end())
      return narrow(relation->inputs[0], wanted);
    Relation made = *relation;
    made.unique_key.reset();
    const ColumnSet kept = made.as<Scan>() != nullptr ? narrow_scan(made, wanted) : narrow_step(made, wanted);
    made.columns.clear();
    for (const std::size_t column : kept) made.columns.push_back(relation->columns[column]);
    if (const Calc* calc = made.as<Calc>()) {
      // Fusing finds roles anew, and would miss that of a computed event time.
      Relation fused = *make_calc(made.inputs[0], calc->filter, calc->values, made.names());
      fused.columns = made.columns;
      return finish_relation(std::move(fused));
    }
    Columns places;
    for (const std::size_t column : wanted) places.push_back(place_in(kept, column));
    return keep_columns(finish_relation(std::move(made)), places);
  }

private:
  // These two return which of its columns the step still gives.

  ColumnSet narrow_scan(Relation& relation, const ColumnSet& wanted) {
    Scan& scan = std::get<Scan>(relation.step);
    ColumnSet& read = read_[scan.table.get()];
    read.insert(wanted.begin(), wanted.end());
    for (const Expr& value : {scan.table->event_time, scan.table->watermark}) {
      if (value) for_each_column(value, [&](std::size_t field) { read.insert(field); });
    }
    // A reader of CSV or of a database needs something to look for.
    if (read.empty() && !scan.table->fields.empty()) read.insert(0);
    scan.fields.assign(read.begin(), read.end());
    return read;
  }

  ColumnSet narrow_step(Relation& relation, const ColumnSet& wanted) {
    if (relation.as<Union>() != nullptr) {
      for (Rel& input : relation.inputs) input = narrow(input, wanted);
      return wanted;
    }
    const std::size_t split = relation.inputs.empty() ? 0 : relation.inputs[0]->width();
    auto* const join = std::get_if<Joining>(&relation.step);
    auto* const calc = std::get_if<Calc>(&relation.step);
    const bool passes_on = calc == nullptr && relation.as<Grouping>() == nullptr && relation.as<Matching>() == nullptr;
    const std::size_t passed = join != nullptr ? relation.width() : passes_on ? split : 0;
    if (calc != nullptr) {
      Exprs values;
      for (const std::size_t column : wanted) values.push_back(calc->values[column]);
      calc->values = std::move(values);
    }

    ColumnSet used{wanted.begin(), wanted.lower_bound(passed)};
    std::visit(References{[&](std::size_t& column) { used.insert(column); }}, relation.step);
    if (join != nullptr && join->kind != Joining::Kind::regular && join->kind != Joining::Kind::lookup)
      used.insert({join->times[0], split + join->times[1]});
    const std::size_t input_width = split + (join != nullptr ? relation.inputs[1]->width() : 0);
    for (std::size_t i = 0; keep_late_rows_ && drops_late_rows(relation) && i < input_width; ++i) used.insert(i);
    std::visit(References{[&](std::size_t& column) { column = place_in(used, column); }}, relation.step);

    std::array<ColumnSet, 2> of_side;
    for (const std::size_t column : used)
      of_side[column < split ? 0 : 1].insert(column < split ? column : column - split);
    for (std::size_t side = 0; side < relation.inputs.size(); ++side) {
      relation.inputs[side] = narrow(relation.inputs[side], of_side[side]);
      if (join != nullptr) join->times[side] = place_in(of_side[side], join->times[side]);
    }
    if (calc != nullptr) return wanted;
    ColumnSet kept{used.begin(), used.lower_bound(passed)};
    auto* const ranking = std::get_if<Ranking>(&relation.step);
    if (ranking != nullptr) ranking->with_rank = wanted.contains(passed);
    for (std::size_t i = passed; i < relation.width() && (ranking == nullptr || ranking->with_rank); ++i)
      kept.insert(i);
    return kept;
  }

  bool keep_late_rows_;
  std::map<const StoredTable*, ColumnSet> read_;
};

}  // namespace

bool drops_late_rows(const Relation& relation) {
  if (const auto* step = relation.as<Grouping>()) return step->window_end.has_value();
  if (const auto* step = relation.as<Ranking>()) return step->window_end || step->first_in_time;
  if (const auto* step = relation.as<Windowing>()) return step->shape->kind == WindowShape::Kind::session;
  if (const auto* step = relation.as<Joining>()) return step->kind == Joining::Kind::window;
  if (relation.as<SessionGrouping>() != nullptr) return true;
  return relation.as<Over>() != nullptr || relation.as<Sorting>() != nullptr || relation.as<Matching>() != nullptr;
}

std::vector<Rel> prune(const std::vector<Rel>& results, bool keep_late_rows) {
  Pruner pruner{keep_late_rows};
  std::vector<Rel> pruned;
  // The first round finds all that is read of each table.
  for (int round = 0; round < 2; ++round) {
    pruned.clear();
    for (const Rel& result : results) {
      const Columns all = first_columns(result->width());
      pruned.push_back(pruner.narrow(result, {all.begin(), all.end()}));
    }
  }
  return pruned;
}

}  // namespace weir::detail::query
