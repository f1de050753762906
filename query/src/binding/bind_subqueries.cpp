#include <fmt/format.h>

#include "binder.hpp"

namespace weir::detail::query {

Expr Binder::bind_subquery(const Term& term, const Scope& scope, const Allowed& allowed) {
  if (!allowed.subqueries) throw lacking(term.place, fmt::format("subqueries in {}", allowed.clause));
  Pending pending{.kind = Pending::Kind::subquery, .query = bind_query(*term.query, &scope), .use = term.text};
  Exprs arguments = bind_all(term.arguments, scope, allowed);
  const bool several = !arguments.empty() && term.arguments[0].calls("ROW");
  const std::size_t wanted = several ? term.arguments[0].arguments.size() : 1;
  if (term.text != "EXISTS" && pending.query.width != wanted)
    throw Mistake{term.place,
                  fmt::format("this subquery must give {} column(s), and gives {}.", wanted, pending.query.width)};
  for (Expr& condition : pending.query.correlation) {
    condition = rewrite(condition, [&](const Expr& part) -> Expr {
      if (part->kind != Expression::Kind::outer) return nullptr;
      arguments.push_back(column_at(part->index, part->type, part->place));
      return make_expression({.kind = Expression::Kind::outer, .type = part->type, .index = arguments.size() - 1});
    });
  }
  const DataType type = term.text.empty() ? pending.query.relation->columns[0].type : DataType::boolean();
  return pend(std::move(pending), "subquery", type, std::move(arguments), term.place);
}

/// `outer` are the values of its outer columns. Gives a condition that tells the rows that found a partner.
Expr Binder::join_correlated(Rel& relation, const Bound& query, const Exprs& outer, JoinType type, const Expr& more,
                             const Place& place) {
  const std::size_t split = relation->width();
  Exprs conditions{more};
  for (const Expr& condition : query.correlation) {
    conditions.push_back(rewrite(condition, [&](const Expr& part) {
      if (part->kind == Expression::Kind::outer) return outer[part->index];
      return is_column(part) ? column_at(split + part->index, part->type) : nullptr;
    }));
  }
  const auto [marked, columns] = with_columns(query.relation, {truth(true)});
  relation = make_join(relation, marked, type, all_of(conditions), place);
  return column_at(split + columns[0], DataType::boolean());
}

/// With `unknown_matches`, a row of the subquery counts unless IN is sure that it differs.
Rel Binder::semi_join(const Rel& relation, const Expr& subquery, JoinType type, bool unknown_matches) {
  const Pending& pending = pending_[subquery->index];
  Expr equal = truth(true);
  if (pending.use == "IN") {
    Exprs row;
    for (std::size_t i = 0; i < pending.query.width; ++i)
      row.push_back(column_at(relation->width() + i, pending.query.relation->columns[i].type));
    equal = bind_call("=", {subquery->arguments[0], row.size() == 1 ? row[0] : bind_call("ROW", row)}, context_.zone,
                      subquery->place);
    if (unknown_matches) equal = bind_call("NOT", {bind_call("IS FALSE", {equal})});
  }
  Rel joined = relation;
  join_correlated(joined, pending.query, subquery->arguments, type, equal, subquery->place);
  return joined;
}

Expr Binder::attach_subqueries(const Expr& value, Rel& relation) {
  const auto mark = [&](const Expr& subquery, bool unknown_matches) {
    std::vector<Rel> halves;
    std::vector<std::string> names = relation->names();
    names.emplace_back("found");
    for (const bool found : {true, false}) {
      Exprs values = relation->all_columns();
      values.push_back(truth(found));
      halves.push_back(project(semi_join(relation, subquery, found ? JoinType::semi : JoinType::anti, unknown_matches),
                               values, names));
    }
    relation = make_union(std::move(halves));
    return relation->column(relation->width() - 1);
  };
  return rewrite(value, [&](const Expr& part) -> Expr {
    const Pending* pending = pending_of(part, Pending::Kind::subquery);
    if (pending == nullptr) return nullptr;
    Expression own = *part;
    for (Expr& argument : own.arguments) argument = attach_subqueries(argument, relation);
    const Expr subquery = make_expression(std::move(own));
    if (pending->use == "EXISTS") return mark(subquery, false);
    if (pending->use == "IN")
      return bind_call("CASE", {mark(subquery, false), truth(true), mark(subquery, true),
                                constant({}, DataType::boolean()), truth(false)});

    Bound query = pending->query;
    if (!query.at_most_one_row) {
      if (!query.correlation.empty())
        throw lacking(part->place, "a correlated subquery for one value that is not an aggregate, such as MAX");
      query.relation = make_grouping(
          query.relation,
          {.calls = {{.function = single_value_aggregate(part->type), .argument = 0, .place = part->place}}},
          part->place);
    }
    const Expr result = column_at(relation->width(), part->type);
    const Expr matched =
        join_correlated(relation, query, subquery->arguments, JoinType::left, truth(true), part->place);
    return query.if_none.empty() ? result : bind_call("IF", {matched, result, query.if_none[0]});
  });
}

Rel Binder::filter_with_subqueries(Rel relation, const Expr& condition) {
  const std::size_t width = relation->width();
  const auto has_subquery = [](const Expr& part) { return contains(part, Expression::Kind::pending); };
  Exprs plain = conjuncts_of(condition);
  std::erase_if(plain, has_subquery);
  relation = filter_rows(relation, all_of(plain));
  for (const Expr& part : conjuncts_of(condition)) {
    if (!has_subquery(part)) continue;
    const bool negated = is_call(part, "NOT");
    const Expr& test = negated ? part->arguments[0] : part;
    const Pending* pending = pending_of(test, Pending::Kind::subquery);
    if (pending != nullptr && !pending->use.empty() && std::ranges::none_of(test->arguments, has_subquery)) {
      relation = semi_join(relation, test, negated ? JoinType::anti : JoinType::semi, negated);
    } else {
      const Expr attached = attach_subqueries(part, relation);
      relation = keep_columns(filter_rows(relation, attached), first_columns(width));
    }
  }
  return relation;
}

}  // namespace weir::detail::query
