#include "binder.hpp"

namespace weir::detail::query {
namespace {

std::string alias_of(const TableTerm& table) {
  if (table.alias) return table.alias->text;
  return table.kind == TableTerm::Kind::table ? table.path.back().text : "";
}

/// Adds the names of a scope whose columns come after `offset` others.
void add_visible(Scope& scope, const Scope& added, std::size_t offset) {
  for (Scope::Visible column : added.visible) {
    column.value = renumber(column.value, [&](std::size_t index) { return index + offset; });
    scope.visible.push_back(std::move(column));
  }
}

}  // namespace

Scope Binder::bind_from(const TableTerm& table, const Scope* outer) {
  if (table.kind == TableTerm::Kind::join) return bind_join(table, outer);
  if (table.kind == TableTerm::Kind::unnest)
    return join_unnested({.inputs = {{}, table}}, Scope::of(finish_relation({Constants{{{}}}}), {}, outer));
  if (table.as_of) throw Mistake{table.as_of->place, "FOR SYSTEM_TIME AS OF is for the right side of a join."};
  return Scope::of(bind_table(table), alias_of(table), outer);
}

Rel Binder::bind_table(const TableTerm& table) {
  switch (table.kind) {
    case TableTerm::Kind::query: return renamed(query(*table.query), table.column_aliases);
    case TableTerm::Kind::match: return renamed(bind_match(table), table.column_aliases);
    case TableTerm::Kind::window: {
      const Scope input = bind_from(table.inputs[0], nullptr);
      const Rel windows = bind_windows(table.path[0].text, input, table.arguments,
                                       bind_all(table.partition, input, {"PARTITION BY"}), table.place);
      Columns kept = first_columns(input.relation->width());
      for (const std::size_t back : {3, 2, 1}) kept.push_back(windows->width() - back);
      return renamed(keep_columns(windows, kept), table.column_aliases);
    }
    default: return renamed(read(table.path, table.hinted_options), table.column_aliases);
  }
}

Millis Binder::length_of(const Term& interval) {
  const Expr length = constant_term(interval);
  if (length->type.id() != TypeId::interval_day_time || length->value.is_null())
    throw Mistake{interval.place,
                  "this must be an interval of days, hours, minutes or seconds, such as INTERVAL '10' MINUTE."};
  return length->value.integer();
}

/// The windows' columns are the last three.
Rel Binder::bind_windows(const std::string& kind, const Scope& input, const std::vector<Term>& arguments,
                         const Exprs& partition, const Place& place) {
  using Kind = WindowShape::Kind;
  WindowShape shape{kind == "TUMBLE"    ? Kind::tumble
                    : kind == "HOP"     ? Kind::hop
                    : kind == "SESSION" ? Kind::session
                                        : Kind::cumulate};
  const std::size_t lengths = shape.kind == Kind::hop || shape.kind == Kind::cumulate ? 2 : 1;
  if (arguments.size() < 1 + lengths || arguments.size() > 1 + lengths + (shape.kind == Kind::session ? 0 : 1))
    throw Mistake{
        place, kind + " takes a time column, and then " + (lengths == 2 ? "the step and the size." : "one interval.")};
  shape.step = length_of(arguments[1]);
  shape.size = length_of(arguments[lengths]);
  if (arguments.size() > 1 + lengths) shape.offset = length_of(arguments.back());
  Exprs values = partition;
  values.push_back(bind(arguments[0], input, {"a window"}));
  if (values.back()->type.id() == TypeId::timestamp_ltz) shape.zone = context_.zone;
  auto [relation, columns] = with_columns(input.relation, values);
  const std::size_t time = columns.back();
  columns.pop_back();
  return make_windowing(relation, {std::make_shared<const WindowShape>(shape), time, columns}, place);
}

Scope Binder::bind_join(const TableTerm& join, const Scope* outer) {
  Scope both = bind_from(join.inputs[0], outer);
  const TableTerm& second = join.inputs[1];
  if (second.kind == TableTerm::Kind::unnest) return join_unnested(join, std::move(both));
  const Scope left = both;
  const std::size_t split = left.relation->width();
  Bound lateral;
  if (second.lateral) lateral = bind_query(*second.query, &left);
  const Scope right =
      second.lateral
          ? Scope::of(renamed(keep_columns(lateral.relation, first_columns(lateral.width)), second.column_aliases),
                      alias_of(second))
      : second.as_of ? Scope::of(bind_table(second), alias_of(second))
                     : bind_from(second, nullptr);
  add_visible(both, right, split);
  Expr condition =
      join.condition ? bind_condition(*join.condition, both, {"ON"}) : join_using(join, both, left.visible.size());
  if (contains(condition, Expression::Kind::outer)) throw lacking(join.place, "columns of an outer query in ON");

  if (second.lateral) {
    // As in Flink, an aggregate has no row for an outer row that has no rows.
    join_correlated(both.relation, lateral, left.relation->all_columns(), join.join_type, condition, join.place);
  } else if (second.as_of) {
    const Expr time = bind(*second.as_of, left, {"FOR SYSTEM_TIME AS OF"});
    const auto [timed, columns] = with_columns(left.relation, {time});
    if (!timed->columns[columns[0]].is_time())
      throw Mistake{second.as_of->place, "this must be a time attribute of the left table."};
    // The time may be a column more on the left.
    const std::size_t added = timed->width() - split;
    const auto moved = [&](const Expr& value) {
      return renumber(value, [&](std::size_t column) { return column < split ? column : column + added; });
    };
    for (Scope::Visible& column : both.visible) column.value = moved(column.value);
    condition = moved(condition);
    both.relation = make_temporal_join(timed, right.relation, join.join_type, condition, columns[0], second.place);
  } else {
    both.relation = make_join(left.relation, right.relation, join.join_type, condition, join.place);
  }
  return both;
}

/// The common columns come first, once each.
Expr Binder::join_using(const TableTerm& join, Scope& both, std::size_t left_names) {
  const std::span left = std::span{both.visible}.first(left_names);
  const std::span right = std::span{both.visible}.subspan(left_names);
  const auto find = [](std::span<Scope::Visible> side, const std::string& name) {
    return std::ranges::find_if(
        side, [&](const Scope::Visible& column) { return column.name == name && !column.needs_table; });
  };
  std::vector<Name> names = join.using_columns;
  for (const Scope::Visible& column : left) {
    if (join.natural && !column.needs_table && find(right, column.name) != right.end())
      names.push_back({column.name, join.place});
  }
  Exprs equalities;
  std::vector<Scope::Visible> common;
  for (const Name& name : names) {
    const auto a = find(left, name.text);
    const auto b = find(right, name.text);
    if (a == left.end() || b == right.end())
      throw Mistake{name.place, "both sides must have the column " + quote(name.text) + '.'};
    a->needs_table = b->needs_table = true;
    equalities.push_back(bind_call("=", {a->value, b->value}, context_.zone, name.place));
    const bool left_is_there = join.join_type == JoinType::inner || join.join_type == JoinType::left;
    common.push_back({{}, name.text, left_is_there ? a->value : bind_call("COALESCE", {a->value, b->value})});
  }
  both.visible.insert(both.visible.begin(), common.begin(), common.end());
  return all_of(equalities);
}

Scope Binder::join_unnested(const TableTerm& join, Scope left) {
  const TableTerm& unnest = join.inputs[1];
  const Expr list = bind(unnest.arguments[0], left, {"UNNEST"});
  if (list->type.layout() != Layout::list)
    throw Mistake{unnest.arguments[0].place,
                  "UNNEST takes an array, map or multiset, and this is " + list->type.text() + '.'};
  if (contains(list, Expression::Kind::outer)) throw lacking(unnest.place, "UNNEST of a column of an outer query");
  if (join.join_type != JoinType::inner && join.join_type != JoinType::left)
    throw Mistake{join.place, "UNNEST is joined by an inner or a left join."};
  const auto [input, columns] = with_columns(left.relation, {list});
  left.relation = make_unnesting(input, {columns[0], join.join_type == JoinType::left, unnest.with_ordinality});
  Columns added = first_columns(left.relation->width());
  added.erase(added.begin(), added.begin() + std::ssize(input->columns));
  add_visible(left, Scope::of(renamed(keep_columns(left.relation, added), unnest.column_aliases), alias_of(unnest)),
              input->width());
  const Expr condition = join.condition ? bind_condition(*join.condition, left, {"ON"}) : truth(true);
  if (join.join_type == JoinType::left && !conjuncts_of(condition).empty())
    throw Mistake{join.place, "a left join with UNNEST must be ON TRUE."};
  left.relation = filter_rows(left.relation, condition);
  return left;
}

}  // namespace weir::detail::query
