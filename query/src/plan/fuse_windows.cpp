#include "fuse_windows.hpp"

#include "build.hpp"

namespace weir::detail::query {
namespace {

/// A grouping taken apart, so that it can be computed from the rows as they are before they have windows.
struct WindowedGrouping {
  /// The Windowing.
  Rel windowed;
  /// These three are over its input. A key that is one of the window's three columns is null.
  Expr filter;
  Exprs keys;
  Exprs values;
  /// For such a key, which of the three it is.
  Columns bounds;
  /// Over `values`.
  std::vector<AggregateCall> calls;

  const Windowing& windows() const { return *windowed->as<Windowing>(); }
  const Rel& rows() const { return windowed->inputs[0]; }

  void add_window_columns(Relation& relation) const {
    relation.columns.insert(relation.columns.end(), windowed->columns.end() - 3, windowed->columns.end());
  }
};

std::optional<WindowedGrouping> take_apart(const Relation& grouped) {
  const Grouping& grouping = *grouped.as<Grouping>();
  const Rel& input = grouped.inputs[0];
  const Calc* const own_calc = input->as<Calc>();
  const Rel& windowed = own_calc != nullptr ? input->inputs[0] : input;
  if (!grouping.window_end || windowed->as<Windowing>() == nullptr || input->updating) return std::nullopt;
  const Calc calc = own_calc != nullptr ? *own_calc : Calc{truth(true), input->all_columns()};
  const std::size_t width = windowed->inputs[0]->width();

  bool fits = true;
  const auto without_windows = [&](const Expr& value) {
    for_each_column(value, [&](std::size_t column) { fits = fits && column < width; });
    fits = fits && value->variation == Expression::Variation::none;
    return value;
  };
  WindowedGrouping parts{.windowed = windowed, .filter = without_windows(calc.filter), .calls = grouping.calls};
  for (const std::size_t key : grouping.keys) {
    const Expr& value = calc.values[key];
    const bool is_bound = is_column(value) && value->index >= width;
    parts.keys.push_back(is_bound ? nullptr : without_windows(value));
    parts.bounds.push_back(is_bound ? value->index - width : 0);
  }
  for (AggregateCall& call : parts.calls) {
    fits = fits && call.function.merges && !call.distinct;
    for (std::optional<std::size_t>* const column : {&call.argument, &call.filter}) {
      if (!*column) continue;
      parts.values.push_back(without_windows(calc.values[**column]));
      *column = parts.values.size() - 1;
    }
  }
  return fits ? std::optional{std::move(parts)} : std::nullopt;
}

std::vector<AggregateCall> renumbered(std::vector<AggregateCall> calls, const Columns& places) {
  for (AggregateCall& call : calls) {
    if (call.argument) call.argument = places[*call.argument];
    if (call.filter) call.filter = places[*call.filter];
  }
  return calls;
}

/// The keys, the values and the time of the rows that pass the filter, and no other column.
Rel partial_grouping_of(const WindowedGrouping& parts) {
  Exprs needed;
  std::vector<std::string> names;
  const auto place_of = [&](const Expr& value) {
    const auto known = std::ranges::find_if(needed, [&](const Expr& other) { return same(value, other); });
    if (known != needed.end()) return static_cast<std::size_t>(known - needed.begin());
    names.push_back(expression_text(value, parts.rows()->names()));
    needed.push_back(value);
    return needed.size() - 1;
  };
  PartialGrouping partial;
  for (const Expr& key : parts.keys) {
    if (key) partial.keys.push_back(place_of(key));
  }
  Columns places;
  for (const Expr& value : parts.values) places.push_back(place_of(value));
  partial.calls = renumbered(parts.calls, places);
  partial.windows = {parts.windows().shape, place_of(parts.rows()->column(parts.windows().time))};

  const bool at_hand = conjuncts_of(parts.filter).empty() && std::ranges::all_of(needed, is_column);
  const Rel input = at_hand ? parts.rows() : make_calc(parts.rows(), parts.filter, needed, names);
  if (at_hand) {
    Columns in_rows;
    for (const Expr& value : needed) in_rows.push_back(value->index);
    for (std::size_t& key : partial.keys) key = in_rows[key];
    partial.calls = renumbered(partial.calls, in_rows);
    partial.windows.time = parts.windows().time;
  }
  Relation made{partial, {input}, {}, parts.windowed->place};
  for (const std::size_t key : partial.keys)
    made.columns.push_back({input->columns[key].name, input->columns[key].type});
  for (const AggregateCall& call : partial.calls)
    made.columns.push_back({call_text(call, input->names()), call.function.type});
  made.columns.push_back(input->columns[partial.windows.time]);
  return finish_relation(std::move(made));
}

}  // namespace

Rel with_partial_grouping(const Relation& grouped) {
  const auto parts = take_apart(grouped);
  const auto is_exact = [](const AggregateCall& call) { return call.function.make_for_partials != nullptr; };
  if (!parts || !std::ranges::all_of(parts->calls, is_exact)) return nullptr;
  // Rows between hopping windows are counted one by one.
  const WindowShape& shape = *parts->windows().shape;
  if (shape.kind == WindowShape::Kind::session || shape.step > shape.size) return nullptr;

  const Rel partials = partial_grouping_of(*parts);
  Relation windowed{
      Windowing{parts->windows().shape, partials->width() - 1}, {partials}, partials->columns, parts->windowed->place};
  parts->add_window_columns(windowed);

  Relation made = grouped;
  made.inputs = {finish_relation(std::move(windowed))};
  Grouping& merging = std::get<Grouping>(made.step);
  const std::size_t former_end = *merging.window_end;
  std::size_t column = 0;
  for (std::size_t i = 0; i < merging.keys.size(); ++i) {
    const bool is_end = merging.keys[i] == former_end;
    merging.keys[i] = parts->keys[i] ? column++ : partials->width() + parts->bounds[i];
    if (is_end) merging.window_end = merging.keys[i];
  }
  for (AggregateCall& call : merging.calls) {
    call.function.make = call.function.make_for_partials;
    call.argument = column++;
    call.filter.reset();
  }
  return finish_relation(std::move(made));
}

Rel as_session_grouping(const Relation& grouped) {
  const auto parts = take_apart(grouped);
  if (!parts || parts->windows().shape->kind != WindowShape::Kind::session || !conjuncts_of(parts->filter).empty())
    return nullptr;
  const Columns& partition = parts->windows().partition;
  const std::size_t bounds_start = partition.size() + parts->calls.size();
  // Each session must be one group.
  Columns results;
  for (std::size_t i = 0; i < parts->keys.size(); ++i) {
    const Expr& key = parts->keys[i];
    const auto place = key && is_column(key) ? std::ranges::find(partition, key->index) : partition.end();
    if (key && place == partition.end()) return nullptr;
    results.push_back(key ? static_cast<std::size_t>(place - partition.begin()) : bounds_start + parts->bounds[i]);
  }
  for (std::size_t i = 0; i < partition.size(); ++i) {
    if (std::ranges::count(results, i) == 0) return nullptr;
  }

  const auto [input, places] = with_columns(parts->rows(), parts->values);
  Relation sessions{SessionGrouping{renumbered(parts->calls, places), parts->windows()}, {input}, {}, grouped.place};
  for (const std::size_t key : partition)
    sessions.columns.push_back({input->columns[key].name, input->columns[key].type});
  for (std::size_t i = parts->keys.size(); i < grouped.width(); ++i) {
    results.push_back(sessions.width());
    sessions.columns.push_back(grouped.columns[i]);
  }
  parts->add_window_columns(sessions);
  const Rel all = finish_relation(std::move(sessions));
  Calc in_order{truth(true)};
  for (const std::size_t column : results) in_order.values.push_back(all->column(column));
  return finish_relation({std::move(in_order), {all}, grouped.columns, grouped.place});
}

}  // namespace weir::detail::query
