#include "build.hpp"

#include <fmt/format.h>

#include "weir/detail/window_spec.hpp"

namespace weir::detail::query {
namespace {

using Role = Attribute::Role;

/// Putting a projection's expressions into their users repeats work, and may make them grow without end.
bool cheap_to_repeat(const Exprs& users, const Exprs& values) {
  constexpr std::size_t small = 24;
  constexpr std::size_t deepest_fused = 400;
  std::vector<std::size_t> uses(values.size());
  for (const Expr& user : users) for_each_column(user, [&](std::size_t column) { ++uses[column]; });
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool varies = values[i]->variation != Expression::Variation::none;
    if (uses[i] > 1 && (varies || values[i]->size > small)) return false;
    if (uses[i] > 0 && values[i]->size > deepest_fused) return false;
  }
  return true;
}

Calc fuse(const Calc& below, const Calc& above) {
  Calc fused{all_of({below.filter, substitute(above.filter, below.values)})};
  for (const Expr& value : above.values) fused.values.push_back(substitute(value, below.values));
  return fused;
}

std::optional<Columns> key_among(const std::optional<Columns>& key, const Exprs& values) {
  if (!key) return std::nullopt;
  Columns places;
  for (const std::size_t column : *key) {
    const auto found =
        std::ranges::find_if(values, [&](const Expr& value) { return is_column(value) && value->index == column; });
    if (found == values.end()) return std::nullopt;
    places.push_back(static_cast<std::size_t>(found - values.begin()));
  }
  return places;
}

/// The column with the end of a window whose start is among them too.
std::optional<std::size_t> window_end_among(const Relation& input, const Columns& columns) {
  for (const std::size_t end : columns) {
    const auto is_its_start = [&](std::size_t start) {
      return input.columns[start].role == Role::window_start &&
             input.columns[start].window->text() == input.columns[end].window->text();
    };
    if (input.columns[end].role == Role::window_end && std::ranges::any_of(columns, is_its_start)) return end;
  }
  return std::nullopt;
}

void add_results(Relation& relation, const std::vector<AggregateCall>& calls) {
  for (const AggregateCall& call : calls)
    relation.columns.push_back({call_text(call, relation.inputs[0]->names()), call.function.type});
}

/// Narrows [from, to) by a comparison of the rank with a constant. False for any other condition.
bool narrow_ranks(const Expr& condition, std::size_t rank, Ranking& ranking) {
  if (condition->kind != Expression::Kind::call || condition->arguments.size() != 2) return false;
  const bool flipped = is_constant(condition->arguments[0]);
  const Expr& subject = condition->arguments[flipped ? 1 : 0];
  const Expr& bound = condition->arguments[flipped ? 0 : 1];
  const std::string& sign = condition->name;
  if (!is_column(subject) || subject->index != rank || bound->value.is_null() || !is_integer(bound->type)) return false;
  if (sign != "=" && sign != "<" && sign != "<=" && sign != ">" && sign != ">=") return false;
  const auto number = static_cast<std::size_t>(std::max<std::int64_t>(bound->value.integer(), 0));
  const std::size_t before = std::max<std::size_t>(number, 1) - 1;
  const bool below = sign.starts_with(flipped ? '>' : '<');
  if (below || sign == "=") ranking.to = std::min(ranking.to, sign.ends_with('=') ? number : before);
  if (!below) ranking.from = std::max(ranking.from, sign.ends_with('=') ? before : number);
  return true;
}

/// ROW_NUMBER with an upper bound is a Top-N. Null for anything else.
Rel filter_row_numbers(const Relation& numbered, const Expr& condition) {
  const Over& over = *numbered.as<Over>();
  if (over.calls.size() != 1 || over.calls[0].function.name != "ROW_NUMBER") return nullptr;
  Ranking ranking{.partition = over.partition, .order = over.order, .to = SIZE_MAX, .with_rank = true};
  Exprs others = conjuncts_of(condition);
  std::erase_if(others, [&](const Expr& part) { return narrow_ranks(part, numbered.width() - 1, ranking); });
  if (ranking.to == SIZE_MAX) return nullptr;
  ranking.from = std::min(ranking.from, ranking.to);
  return filter_rows(make_ranking(numbered.inputs[0], std::move(ranking), numbered.place), all_of(others));
}

/// A relation that takes the condition in, or null.
Rel push_filter(const Rel& input, const Expr& condition) {
  if (condition->variation != Expression::Variation::none) return nullptr;
  if (input->as<Joining>() != nullptr) return filter_join(*input, condition);
  if (input->as<Over>() != nullptr) return filter_row_numbers(*input, condition);
  const Calc* calc = input->as<Calc>();
  if (calc == nullptr || !cheap_to_repeat({condition}, calc->values)) return nullptr;
  const Rel below = push_filter(input->inputs[0], all_of({calc->filter, substitute(condition, calc->values)}));
  return below ? project(below, calc->values, input->names()) : nullptr;
}

}  // namespace

Rel make_calc(const Rel& input, const Expr& filter, const Exprs& values, const std::vector<std::string>& names) {
  const bool filters = !conjuncts_of(filter).empty();
  if (!filters && names == input->names() && std::ranges::equal(values, input->all_columns(), same)) return input;
  Relation made{.step = Calc{filter, values},
                .inputs = {input},
                .updating = input->updating,
                .unique_key = key_among(input->unique_key, values)};
  for (const Expr& value : values) {
    Attribute attribute = is_column(value) ? input->columns[value->index] : Attribute{.type = value->type};
    attribute.name = names[made.columns.size()];
    if (is_call(value, "PROCTIME")) attribute.role = Role::processing_time;
    made.columns.push_back(std::move(attribute));
  }
  Exprs users = values;
  users.push_back(filter);
  if (const Calc* below = input->as<Calc>(); below != nullptr && cheap_to_repeat(users, below->values)) {
    made.step = fuse(*below, {filter, values});
    made.inputs = input->inputs;
  }
  return finish_relation(std::move(made));
}

Rel keep_columns(const Rel& input, const Columns& columns) {
  Exprs values;
  std::vector<std::string> names;
  for (const std::size_t column : columns) {
    values.push_back(input->column(column));
    names.push_back(input->columns[column].name);
  }
  return project(input, values, names);
}

Rel filter_rows(const Rel& input, const Expr& condition) {
  if (conjuncts_of(condition).empty()) return input;
  const Rel pushed = push_filter(input, condition);
  return pushed ? pushed : make_calc(input, condition, input->all_columns(), input->names());
}

std::pair<Rel, Columns> with_columns(const Rel& input, const Exprs& values) {
  Exprs all = input->all_columns();
  std::vector<std::string> names = input->names();
  Columns places;
  for (const Expr& value : values) {
    places.push_back(static_cast<std::size_t>(
        std::ranges::find_if(all, [&](const Expr& other) { return same(value, other); }) - all.begin()));
    if (places.back() < all.size()) continue;
    all.push_back(value);
    names.push_back(expression_text(value, names));
  }
  return {project(input, all, names), places};
}

std::pair<Rel, Calc> as_one_calc(const Rel& relation) {
  const Calc* const own = relation->as<Calc>();
  if (own == nullptr) return {relation, {truth(true), relation->all_columns()}};
  auto [base, below] = as_one_calc(relation->inputs[0]);
  return {std::move(base), fuse(below, *own)};
}

Rel make_union(std::vector<Rel> inputs) {
  if (inputs.size() == 1) return inputs[0];
  Relation made{.step = Union{}, .inputs = std::move(inputs)};
  made.columns = made.inputs[0]->columns;
  for (const Rel& input : made.inputs) {
    made.updating = made.updating || input->updating;
    for (std::size_t i = 0; i < made.width(); ++i) {
      Attribute& own = made.columns[i];
      const Attribute& other = input->columns[i];
      if (own.role != other.role) own = {own.name, own.type};
      if (own.window && (!other.window || own.window->text() != other.window->text()))
        own = {own.name, own.type, own.is_time() ? own.role : Role::plain};
    }
  }
  return finish_relation(std::move(made));
}

Rel on_the_clock(const Rel& input, std::size_t time) {
  if (input->columns[time].role != Role::processing_time) return input;
  Relation made{ClockTime{time}, {input}, plain_columns(input->columns), {}, input->updating};
  made.columns[time].role = Role::processing_time;
  return finish_relation(std::move(made));
}

Rel make_windowing(Rel input, Windowing windowing, const Place& place) {
  const WindowShape& shape = *windowing.shape;
  const Attribute time = input->columns[windowing.time];
  if (!time.is_time()) {
    throw Mistake{
        place,
        quote(time.name) + " is not a time attribute. Declare a WATERMARK FOR it, or use a column that is PROCTIME()."};
  }
  if (shape.size <= 0 || shape.step <= 0 || std::max(shape.size, std::abs(shape.offset)) > longest_window)
    throw Mistake{place, "a window's lengths must be above zero, and at most a million years."};
  if (shape.kind == WindowShape::Kind::cumulate && shape.size % shape.step != 0)
    throw Mistake{place, "the size of CUMULATE must be a multiple of its step."};
  if (shape.size / shape.step > most_windows_per_record)
    throw Mistake{place,
                  fmt::format("a row would be in more than {} windows, which is the limit.", most_windows_per_record)};
  if (shape.kind == WindowShape::Kind::session && input->updating)
    throw lacking(place, "sessions over a table that is updated");

  input = on_the_clock(input, windowing.time);
  Relation made{windowing, {input}, input->columns, place, input->updating};
  for (Attribute& column : made.columns)
    column = {column.name, column.type, column.is_time() ? column.role : Role::plain};
  made.columns.push_back({"window_start", DataType::timestamp(3), Role::window_start, windowing.shape});
  made.columns.push_back({"window_end", DataType::timestamp(3), Role::window_end, windowing.shape});
  made.columns.push_back({"window_time", *common_type(time.type, DataType::timestamp(3)), time.role, windowing.shape});
  return finish_relation(std::move(made));
}

Rel make_grouping(const Rel& input, Grouping grouping, const Place& place) {
  grouping.window_end = window_end_among(*input, grouping.keys);
  if (!grouping.window_end) grouping.lateness = 0;
  if (grouping.lateness > 0 && input->columns[*grouping.window_end].window->kind == WindowShape::Kind::session)
    throw lacking(place, "allowed lateness for sessions");
  const bool final = grouping.window_end && grouping.lateness == 0;
  Relation made{grouping, {input}, {}, place, !final, first_columns(grouping.keys.size())};
  for (const std::size_t key : grouping.keys) {
    const Attribute& column = input->columns[key];
    made.columns.push_back(final && column.window ? column : Attribute{column.name, column.type});
  }
  // With no aggregate, a group's row never changes.
  if (grouping.calls.empty() && !input->updating) made.updating = false;
  add_results(made, grouping.calls);
  return finish_relation(std::move(made));
}

bool follows_time(const Relation& input, const std::vector<SortKey>& order) {
  return !order.empty() && !order[0].descending && input.columns[order[0].column].is_time() && !input.updating;
}

Rel make_over(const Rel& input, Over over, const Place& place) {
  Relation made{
      over, {input}, follows_time(*input, over.order) ? input->columns : plain_columns(input->columns), place};
  for (Attribute& column : made.columns)
    column = {column.name, column.type, column.is_time() ? column.role : Role::plain};
  add_results(made, over.calls);
  return finish_relation(std::move(made));
}

Rel make_ranking(const Rel& input, Ranking ranking, const Place& place) {
  ranking.window_end = window_end_among(*input, ranking.partition);
  const bool one_row = ranking.from == 0 && ranking.to == 1;
  const Role role = one_row && ranking.order.size() == 1 ? input->columns[ranking.order[0].column].role : Role::plain;
  const bool deduplicates = (role == Role::event_time || role == Role::processing_time) && !input->updating;
  if (deduplicates) {
    ranking.later_first = ranking.order[0].descending;
    ranking.first_in_time = role == Role::event_time && !ranking.later_first && !ranking.window_end;
    if (role == Role::processing_time) ranking.order.clear();
  }
  const bool takes_first_arrivals = ranking.order.empty() && !ranking.later_first && !input->updating;
  Relation made{
      ranking, {input}, input->columns, place, !ranking.window_end && !ranking.first_in_time && !takes_first_arrivals};
  for (Attribute& column : made.columns) {
    const bool kept = ranking.window_end ? column.window != nullptr : deduplicates && column.is_time();
    if (!kept) column = {column.name, column.type};
  }
  if (one_row) made.unique_key = ranking.partition;
  if (ranking.with_rank) made.columns.push_back({"ROW_NUMBER", DataType::bigint()});
  return finish_relation(std::move(made));
}

Rel make_sorting(Rel input, Sorting sorting, const Place& place) {
  const bool in_time = follows_time(*input, sorting.order);
  if (in_time) input = on_the_clock(input, sorting.order[0].column);
  return finish_relation(
      {std::move(sorting), {input}, in_time ? input->columns : plain_columns(input->columns), place});
}

Rel make_unnesting(const Rel& input, Unnesting unnesting) {
  Relation made{unnesting, {input}, input->columns, {}, input->updating};
  const DataType& list = input->columns[unnesting.column].type;
  const DataType& element = list.fields()[0].type;
  if (list.id() == TypeId::map) {
    made.columns.push_back({"f0", element});
    made.columns.push_back({"f1", list.fields()[1].type});
  } else if (element.id() == TypeId::row && list.id() == TypeId::array) {
    for (const Field& field : element.fields()) made.columns.push_back({field.name, field.type});
  } else {
    made.columns.push_back({"f0", element});
  }
  if (unnesting.with_ordinality) made.columns.push_back({"ORDINALITY", DataType::integer()});
  return finish_relation(std::move(made));
}

}  // namespace weir::detail::query
