#include <fmt/format.h>

#include "binder.hpp"

namespace weir::detail::query {
namespace {

/// Casts each row's values to the common type of their column.
void unify_rows(std::vector<Exprs>& rows, const Zone& zone, std::string_view what, const Place& place) {
  for (const Exprs& row : rows) {
    if (row.size() != rows[0].size())
      throw Mistake{place, fmt::format("the parts of {} have {} and {} columns.", what, rows[0].size(), row.size())};
  }
  for (std::size_t i = 0; i < rows[0].size(); ++i) {
    DataType type = DataType::null();
    for (const Exprs& row : rows) {
      const auto common = common_type(type, row[i]->type);
      if (!common)
        throw Mistake{place,
                      fmt::format("column {} of {} is both {} and {}.", i + 1, what, type.text(), row[i]->type.text())};
      type = *common;
    }
    for (Exprs& row : rows) row[i] = cast(row[i], type, zone, place);
  }
}

Rel distinct_rows(const Rel& relation, const Place& place) {
  return make_grouping(relation, {first_columns(relation->width())}, place);
}

/// Counts each row on both sides, and gives as many copies as the operation leaves.
Rel combine_by_counts(const std::vector<Rel>& sides, const SetOperation& operation, const Place& place) {
  const std::size_t width = sides[0]->width();
  std::vector<std::string> names = sides[0]->names();
  names.insert(names.end(), {"on the left", "on the right"});
  std::vector<Rel> marked;
  Grouping counting{first_columns(width)};
  for (const std::size_t side : {0, 1}) {
    Exprs values = sides[side]->all_columns();
    values.insert(values.end(), {truth(side == 0), truth(side == 1)});
    marked.push_back(project(sides[side], values, names));
    counting.calls.push_back({.function = count_aggregate(), .filter = width + side});
  }
  const Rel counted = make_grouping(make_union(marked), counting, place);
  const Exprs counts{counted->column(width), counted->column(width + 1)};
  const auto none_of = [](const Expr& count) { return bind_call("=", {count, constant(0, DataType::bigint())}); };
  const bool common = operation.name == "INTERSECT";
  if (!operation.all) {
    const Expr kept =
        common ? bind_call("NOT", {any_of({none_of(counts[0]), none_of(counts[1])})}) : none_of(counts[1]);
    return keep_columns(filter_rows(counted, kept), first_columns(width));
  }
  const auto [listed, columns] =
      with_columns(counted, {bind_call("$COPIES", {bind_call(common ? "LEAST" : "-", counts)})});
  return keep_columns(make_unnesting(listed, {columns[0]}), first_columns(width));
}

}  // namespace

Binder::Bound Binder::bind_query(const Query& query, const Scope* outer, bool final_order) {
  const std::size_t in_reach = named_.size();
  ++depth_;
  for (const NamedQuery& each : query.with) {
    Rel relation = renamed(this->query(*each.query), each.columns);
    named_.emplace_back(each.name.text, std::move(relation));
  }
  Bound bound;
  const bool ordered = !query.order.empty() || query.limit || query.offset > 0;
  if (const auto* select = std::get_if<Select>(&query.body)) {
    bound = bind_select(*select, query, outer, final_order);
  } else if (const auto* inner = std::get_if<QueryPtr>(&query.body); inner != nullptr && !ordered) {
    bound = bind_query(**inner, outer, final_order);
  } else {
    const auto* values = std::get_if<ValuesList>(&query.body);
    Block block{inner != nullptr    ? this->query(**inner)
                : values != nullptr ? bind_values(*values)
                                    : bind_set_operation(std::get<SetOperation>(query.body), query.place)};
    block.values = block.relation->all_columns();
    block.names = block.relation->names();
    bound.width = block.values.size();
    Exprs keys;
    for (const OrderTerm& order : query.order)
      keys.push_back(bind_order_term(order.term, Scope::of(block.relation), {"ORDER BY"}, block, bound.width));
    const auto [keyed, columns] = with_columns(block.relation, keys);
    bound.relation = keep_columns(order_and_limit(keyed, query, columns, final_order), first_columns(bound.width));
  }
  --depth_;
  named_.resize(in_reach);
  return bound;
}

Rel Binder::bind_values(const ValuesList& list) {
  Constants constants;
  for (const Term& row : list.rows)
    constants.rows.push_back(bind_all(row.calls("ROW") ? row.arguments : std::vector{row}, {}, {"VALUES"}));
  unify_rows(constants.rows, context_.zone, "VALUES", list.rows[0].place);
  Relation made{.place = list.rows[0].place};
  for (const Expr& value : constants.rows[0])
    made.columns.push_back({fmt::format("EXPR${}", made.width()), value->type});
  made.step = std::move(constants);
  return finish_relation(std::move(made));
}

Rel Binder::bind_set_operation(const SetOperation& operation, const Place& place) {
  std::vector<Rel> operands;
  std::vector<Exprs> rows;
  rows.reserve(operation.operands.size());
  for (const QueryPtr& operand : operation.operands)
    rows.push_back(operands.emplace_back(query(*operand))->all_columns());
  unify_rows(rows, context_.zone, operation.name, place);
  const std::vector<std::string> names = operands[0]->names();
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = project(operands[i], rows[i], names);
  if (operation.name != "UNION") return combine_by_counts(operands, operation, place);
  return operation.all ? make_union(operands) : distinct_rows(make_union(operands), place);
}

/// A name or number among the results comes before the input's columns.
Expr Binder::bind_order_term(const Term& term, const Scope& scope, const Allowed& allowed, const Block& block,
                             std::size_t width) {
  if (term.kind == Term::Kind::literal && is_integer(term.type)) {
    const auto number = static_cast<std::size_t>(std::stoll(term.text));
    if (number < 1 || number > width)
      throw Mistake{term.place, fmt::format("the result has the columns 1 to {}.", width)};
    return block.values[number - 1];
  }
  Scope with_results = scope;
  for (std::size_t i = 0; i < width; ++i) {
    for (Scope::Visible& column : with_results.visible)
      column.needs_table = column.needs_table || column.name == block.names[i];
    with_results.visible.push_back({{}, block.names[i], block.values[i]});
  }
  Exprs aggregates;
  const Expr value = bind(term, with_results, allowed);
  collect(value, Pending::Kind::aggregate, aggregates);
  const auto nested = [](const Expr& aggregate) {
    return std::ranges::any_of(aggregate->arguments,
                               [](const Expr& part) { return contains(part, Expression::Kind::pending); });
  };
  // As in `SUM(qty) AS qty ... ORDER BY SUM(qty)`, where the name within means the input's column.
  return std::ranges::any_of(aggregates, nested) ? bind(term, scope, allowed) : value;
}

Rel Binder::order_and_limit(Rel relation, const Query& query, const Columns& order, bool final_order) const {
  std::vector<SortKey> keys;
  keys.reserve(query.order.size());
  for (const OrderTerm& term : query.order)
    keys.push_back({order[keys.size()], term.descending, term.nulls_first.value_or(!term.descending)});
  const bool limited = query.limit || query.offset > 0;
  if (limited) {
    const std::size_t to = query.limit ? query.offset + *query.limit : SIZE_MAX;
    relation = make_ranking(relation, {.order = keys, .from = query.offset, .to = to}, query.place);
  }
  // Only the outermost order can be seen.
  if (keys.empty() || depth_ > 1 || (limited && !final_order)) return relation;
  if (!limited && !final_order && !context_.batch && !follows_time(*relation, keys)) {
    throw Mistake{query.order[0].term.place,
                  "a stream can be sorted only by its time attribute, ascending. Add a LIMIT, or SET "
                  "'execution.runtime-mode' = 'batch'."};
  }
  return make_sorting(relation, {keys}, query.place);
}

}  // namespace weir::detail::query
