#include "binder.hpp"

// Within MEASURES and DEFINE each variable has a copy of the input's columns, so a column's number says whose it is.
namespace weir::detail::query {
namespace {

std::size_t step_named(const MatchClause& match, const Name& name) {
  std::vector<std::string> names;
  names.reserve(match.pattern.size());
  for (const PatternStep& step : match.pattern) names.push_back(step.variable.text);
  const auto found = std::ranges::find(names, name.text);
  if (found == names.end())
    throw Mistake{name.place, "the pattern has no variable " + quote(name.text) + '.' + suggest(name.text, names)};
  return static_cast<std::size_t>(found - names.begin());
}

void check_pattern(const MatchClause& match, const Place& place) {
  for (const PatternStep& step : match.pattern) {
    if (&match.pattern[step_named(match, step.variable)] != &step)
      throw Mistake{step.variable.place, "a variable stands only once in a pattern."};
  }
  const PatternStep& last = match.pattern.back();
  if (last.most > std::max<std::size_t>(last.least, 1) && !last.reluctant)
    throw Mistake{last.variable.place,
                  "a pattern cannot end with a greedy quantifier. Add a variable that ends the run."};
  if (std::ranges::all_of(match.pattern, [](const PatternStep& step) { return step.least == 0; }))
    throw Mistake{place, "this pattern would match no rows at all. One variable must be needed."};
}

}  // namespace

Expr Binder::pattern_lookup(Matching::Lookup lookup, const Expr& value, const DataType& type, const Place& place) {
  return pend({.kind = Pending::Kind::lookup, .lookup = std::move(lookup)}, "lookup", type,
              value ? Exprs{value} : Exprs{}, place);
}

/// Null for what is no navigation.
Expr Binder::bind_pattern_call(const Term& term, const Scope& scope, const Allowed& allowed) {
  if (term.calls("MATCH_PROCTIME")) return bind_call("PROCTIME", {});
  if (term.calls("MATCH_ROWTIME")) return bind(allowed.match->order[0].term, scope, allowed);
  if (!term.calls("FIRST") && !term.calls("LAST")) return nullptr;
  const Expr offset = term.arguments.size() == 2 ? constant_term(term.arguments[1]) : constant(0, DataType::integer());
  if (term.arguments.empty() || term.arguments.size() > 2 || !is_integer(offset->type) || offset->value < 0)
    throw Mistake{term.place, term.text + " takes a value, and then perhaps a number of rows."};
  const Expr value = bind(term.arguments[0], scope, {"FIRST or LAST"});
  return pattern_lookup(
      {.from_first = term.calls("FIRST"), .offset = static_cast<std::size_t>(offset->value.integer())}, value,
      value->type, term.place);
}

/// What they read of each row becomes a column of `input`, whose first `width` columns the names mean.
Matching::Formulas Binder::formulas_of(const Exprs& values, std::size_t width, Rel& input) {
  Matching::Formulas formulas;
  for (const Expr& value : values) {
    formulas.values.push_back(rewrite(value, [&](const Expr& part) -> Expr {
      const Pending* pending = pending_of(part, Pending::Kind::lookup);
      if (pending == nullptr && !is_column(part)) return nullptr;
      Matching::Lookup& lookup =
          formulas.lookups.emplace_back(pending != nullptr ? pending->lookup : Matching::Lookup{});
      for (const Expr& read : pending != nullptr ? part->arguments : Exprs{part}) {
        std::set<std::size_t> copies;
        const auto [wider, columns] = with_columns(input, {renumber(read, [&](std::size_t column) {
                                                     copies.insert(column / width);
                                                     return column % width;
                                                   })});
        if (copies.size() > 1) throw Mistake{part->place, "this can read the rows of only one variable."};
        if (!copies.empty() && *copies.begin() > 0) lookup.variable = *copies.begin() - 1;
        input = wider;
        lookup.call.argument = columns[0];
      }
      return column_at(formulas.lookups.size() - 1, part->type);
    }));
  }
  return formulas;
}

Rel Binder::bind_match(const TableTerm& table) {
  const MatchClause& match = *table.match;
  check_pattern(match, table.place);
  Scope scope = bind_from(table.inputs[0], nullptr);
  Matching step{.pattern = match.pattern, .skip = match.skip};
  Rel input;
  std::tie(input, step.partition) = with_columns(scope.relation, bind_all(match.partition, scope, {"PARTITION BY"}));
  for (const OrderTerm& order : match.order) {
    const auto [wider, columns] = with_columns(input, {bind(order.term, scope, {"ORDER BY"})});
    input = wider;
    step.order.push_back({columns[0], order.descending, order.nulls_first.value_or(!order.descending)});
  }
  if (!follows_time(*input, step.order))
    throw Mistake{match.order[0].term.place,
                  "a pattern needs rows that are only added, in ascending order of a time attribute."};
  if (match.within) step.within = length_of(*match.within);
  if (match.skip >= AfterMatch::first_of_variable) step.skip_to = step_named(match, match.skip_to);

  const std::size_t width = scope.relation->width();
  const std::vector<Scope::Visible> of_any_row = scope.visible;
  for (std::size_t variable = 0; variable < match.pattern.size(); ++variable) {
    for (const Scope::Visible& column : of_any_row) {
      const Expr value = renumber(column.value, [&](std::size_t index) { return index + (variable + 1) * width; });
      scope.visible.push_back({match.pattern[variable].variable.text, column.name, value, /*needs_table=*/true});
    }
  }
  step.conditions.assign(match.pattern.size(), {.values = {truth(true)}});
  for (const auto& [term, variable] : match.definitions)
    step.conditions[step_named(match, *variable)] =
        formulas_of({bind_condition(term, scope, {.clause = "DEFINE", .match = &match})}, width, input);

  Relation made{.place = table.place};
  for (const std::size_t key : step.partition)
    made.columns.push_back({input->columns[key].name, input->columns[key].type});
  Exprs measures;
  for (const auto& [term, alias] : match.measures) {
    if (!alias) throw Mistake{term.place, "a measure needs a name, after AS."};
    measures.push_back(bind(term, scope, {.clause = "MEASURES", .match = &match}));
    const auto role = term.calls("MATCH_ROWTIME")    ? Attribute::Role::event_time
                      : term.calls("MATCH_PROCTIME") ? Attribute::Role::processing_time
                                                     : Attribute::Role::plain;
    made.columns.push_back({alias->text, measures.back()->type, role});
  }
  step.measures = formulas_of(measures, width, input);
  made.inputs = {on_the_clock(input, step.order[0].column)};
  made.step = std::move(step);
  return finish_relation(std::move(made));
}

}  // namespace weir::detail::query
