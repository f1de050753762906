#include <fmt/format.h>

#include "binder.hpp"

namespace weir::detail::query {
namespace {

std::optional<std::size_t> place_among(const Exprs& values, const Expr& wanted) {
  const auto found = std::ranges::find_if(values, [&](const Expr& value) { return same(value, wanted); });
  return found != values.end() ? std::optional<std::size_t>{found - values.begin()} : std::nullopt;
}

bool is_correlated(const Expr& value) { return contains(value, Expression::Kind::outer); }
bool is_group_window(const Term& term) { return term.calls("TUMBLE") || term.calls("HOP") || term.calls("SESSION"); }

/// Has an aggregate's numbers of arguments name columns.
AggregateCall call_on(AggregateCall call, const Columns& columns, const Place& place) {
  if (call.argument) call.argument = columns[*call.argument];
  if (call.filter) call.filter = columns[*call.filter];
  call.place = place;
  return call;
}

/// A copy of each row for each set, and where its keys are: those with NULL for the ones not in the set, and then the
/// set's number. The copies stay together, so that all are late or none.
std::pair<Rel, Columns> expand_sets(const Rel& input, const Exprs& keys, const std::vector<Exprs>& sets) {
  Value::List numbers;
  while (numbers.size() < sets.size()) numbers.emplace_back(std::ssize(numbers));
  const auto [listed, list] = with_columns(input, {constant(numbers, DataType::array(DataType::bigint()))});
  const Rel copies = make_unnesting(listed, {list[0]});
  const Expr set_number = copies->column(copies->width() - 1);
  Exprs values;
  for (const Expr& key : keys) {
    Exprs among{set_number};
    for (std::size_t set = 0; set < sets.size(); ++set) {
      if (place_among(sets[set], key)) among.push_back(constant(numbers[set], DataType::bigint()));
    }
    const bool in_all = among.size() > sets.size();
    values.push_back(
        in_all ? key : cast(bind_call("IF", {bind_call("IN", among), key, constant({}, key->type)}), key->type, {}));
  }
  values.push_back(set_number);
  return with_columns(copies, values);
}

/// GROUPING has a bit for each argument that the row's set lacks.
Expr grouping_bits(const Exprs& arguments, const std::vector<Exprs>& sets, const Expr& set_number) {
  Value::List of_sets;
  for (const Exprs& set : sets) {
    std::uint64_t bits = 0;
    for (const Expr& argument : arguments) bits = bits << 1 | (place_among(set, argument) ? 0 : 1);
    of_sets.emplace_back(static_cast<std::int64_t>(bits));
  }
  return bind_call("[]", {constant(of_sets, DataType::array(DataType::bigint())),
                          bind_call("+", {set_number, constant(1, DataType::bigint())})});
}

}  // namespace

void Binder::Block::rewrite_all(FunctionRef<Expr(const Expr&)> change) {
  for (Expr& value : values) value = change(value);
  having = change(having);
  qualify = change(qualify);
}

void Binder::bind_items(const Select& select, const Scope& scope, Block& block) {
  const Allowed allowed{"SELECT", /*aggregates=*/true, &select.windows, /*subqueries=*/true};
  const auto add = [&](Expr value, std::string name) {
    block.values.push_back(std::move(value));
    block.names.push_back(std::move(name));
  };
  for (const auto& [term, alias] : select.items) {
    if (term.kind != Term::Kind::star) {
      const std::string usual = term.kind == Term::Kind::name    ? term.path.back().text
                                : term.kind == Term::Kind::field ? term.text
                                                                 : fmt::format("EXPR${}", block.values.size());
      add(bind(term, scope, allowed), alias ? alias->text : usual);
      continue;
    }
    const std::size_t before = block.values.size();
    for (const Scope::Visible& column : scope.visible) {
      if (term.path.empty() ? !column.needs_table : column.table == term.path.back().text)
        add(column.value, column.name);
    }
    if (block.values.size() > before) continue;
    const Expr row = term.path.empty() ? nullptr : bind_name(term.path, scope, allowed);
    if (!row || row->type.id() != TypeId::row) throw Mistake{term.place, "* needs a table or a ROW."};
    for (const Field& field : row->type.fields()) add(field_of(row, block.values.size() - before), field.name);
  }
  block.names = made_unique(block.names);
}

Binder::Bound Binder::bind_select(const Select& select, const Query& query, const Scope* outer, bool final_order) {
  Scope scope = select.from ? bind_from(*select.from, outer) : Scope::of(finish_relation({Constants{{{}}}}), {}, outer);
  Bound bound;
  Exprs own_conditions = conjuncts_of(
      select.where ? bind_condition(*select.where, scope, {.clause = "WHERE", .subqueries = true}) : truth(true));
  std::ranges::copy_if(own_conditions, std::back_inserter(bound.correlation), is_correlated);
  std::erase_if(own_conditions, is_correlated);
  scope.relation = filter_with_subqueries(scope.relation, all_of(own_conditions));

  Block block{scope.relation};
  bind_items(select, scope, block);
  bound.width = block.values.size();
  const Allowed late{"ORDER BY", /*aggregates=*/true, &select.windows, /*subqueries=*/true};
  if (select.having)
    block.having = bind_condition(*select.having, scope, {"HAVING", /*aggregates=*/true, nullptr, /*subqueries=*/true});
  if (select.qualify)
    block.qualify = bind_call("AND", {bind_order_term(*select.qualify, scope, late, block, bound.width)}, {},
                              select.qualify->place);
  const auto hidden = [&](const Expr& value) {
    if (!place_among(block.values, value)) block.values.push_back(value);
    block.names.resize(block.values.size(), "hidden");
    return *place_among(block.values, value);
  };
  Columns order;
  for (const OrderTerm& each : query.order)
    order.push_back(hidden(bind_order_term(each.term, scope, late, block, bound.width)));
  if (select.distinct && block.values.size() > bound.width)
    throw Mistake{query.order[0].term.place, "with DISTINCT, ORDER BY can use only what is selected."};

  Exprs aggregates;
  block.rewrite_all([&](const Expr& value) {
    if (is_correlated(value)) throw lacking(query.place, "columns of an outer query anywhere but in WHERE");
    collect(value, Pending::Kind::aggregate, aggregates);
    return value;
  });
  const bool grouped = !aggregates.empty() || !select.group_by.empty() || select.having;
  bound.at_most_one_row = (grouped && select.group_by.empty()) || !select.from || query.limit == 1U;

  // What the correlation needs of this query's rows becomes hidden results, and keys of any grouping.
  Exprs correlated_keys;
  for (Expr& condition : bound.correlation) {
    if (contains(condition, Expression::Kind::pending) || query.limit)
      throw lacking(query.place, "a correlated subquery with LIMIT, or with another within it");
    const auto outer_only = [](const Expr& side) { return !contains(side, Expression::Kind::column); };
    if (grouped && !(is_call(condition, "=") && std::ranges::any_of(condition->arguments, outer_only) &&
                     !std::ranges::all_of(condition->arguments, is_correlated)))
      throw lacking(condition->place, "an aggregate in a subquery that is correlated by anything but =");
    condition = rewrite(condition, [&](const Expr& part) -> Expr {
      if (is_correlated(part) || outer_only(part)) return nullptr;
      correlated_keys.push_back(part);
      return column_at(hidden(part), part->type);
    });
  }
  if (!correlated_keys.empty() && grouped && select.group_by.empty() && !select.having) {
    for (const Expr& value : std::span{block.values}.first(bound.width)) {
      bound.if_none.push_back(rewrite(value, [&](const Expr& part) -> Expr {
        const Pending* aggregate = pending_of(part, Pending::Kind::aggregate);
        return aggregate != nullptr ? constant(aggregate->call.function.name == "COUNT" ? 0 : Value{}, part->type)
                                    : nullptr;
      }));
    }
  }

  if (grouped) group(select, scope, std::move(correlated_keys), block, query.place);
  block.relation = filter_with_subqueries(block.relation, block.having);
  block.having = truth(true);
  block.rewrite_all([&](const Expr& value) { return attach_subqueries(value, block.relation); });
  add_overs(block);
  Rel result = project(filter_rows(block.relation, block.qualify), block.values, block.names);
  if (select.distinct) result = make_grouping(result, {first_columns(result->width())}, query.place);
  result = order_and_limit(result, query, order, final_order);
  bound.relation = bound.correlation.empty() ? keep_columns(result, first_columns(bound.width)) : result;
  return bound;
}

/// The sets of keys that one element of GROUP BY stands for.
std::vector<Exprs> Binder::grouping_sets(const Term& term, const Scope& scope) {
  const auto keys_of = [&](const Term& each) {
    return bind_all(each.calls("ROW") ? each.arguments : std::vector{each}, scope, {"GROUP BY"});
  };
  if (!term.calls("GROUPING SETS") && !term.calls("ROLLUP") && !term.calls("CUBE")) return {keys_of(term)};
  std::vector<Exprs> sets(term.calls("GROUPING SETS") ? 0 : 1);
  for (const Term& part : term.arguments) {
    std::vector<Exprs> more = term.calls("CUBE")     ? sets
                              : term.calls("ROLLUP") ? std::vector<Exprs>{sets.back()}
                                                     : grouping_sets(part, scope);
    for (Exprs& set : more) {
      if (!term.calls("GROUPING SETS")) std::ranges::copy(keys_of(part), std::back_inserter(set));
      sets.push_back(std::move(set));
    }
    if (sets.size() > largest_plan) break;
  }
  return sets;
}

void Binder::group(const Select& select, Scope scope, Exprs more_keys, Block& block, const Place& place) {
  std::vector<Exprs> sets{std::move(more_keys)};
  for (const Term& element : select.group_by) {
    if (is_group_window(element)) continue;
    std::vector<Exprs> product;
    for (const Exprs& added : grouping_sets(element, scope)) {
      for (Exprs set : sets) {
        set.insert(set.end(), added.begin(), added.end());
        product.push_back(std::move(set));
      }
      if (product.size() > largest_plan / 4)
        throw Mistake{element.place,
                      fmt::format("there are more than {} grouping sets, which is the limit.", largest_plan / 4)};
    }
    sets = std::move(product);
  }
  const auto window = std::ranges::find_if(select.group_by, is_group_window);
  Exprs bounds;
  if (window != select.group_by.end()) {
    block.relation = bind_windows(window->text, scope, window->arguments, window->calls("SESSION") ? sets[0] : Exprs{},
                                  window->place);
    for (const std::size_t back : {3, 2, 1}) bounds.push_back(block.relation->column(block.relation->width() - back));
    for (Exprs& set : sets) set.insert(set.end(), bounds.begin(), bounds.end());
  }
  Exprs keys;
  for (const Exprs& set : sets) {
    for (const Expr& key : set) {
      if (!place_among(keys, key)) keys.push_back(key);
    }
  }

  Exprs aggregates;
  block.rewrite_all([&](const Expr& value) {
    collect(value, Pending::Kind::aggregate, aggregates);
    return value;
  });
  Rel input = block.relation;
  Grouping grouping{.lateness = context_.allowed_lateness};
  for (const Expr& aggregate : aggregates) {
    Exprs arguments;
    for (const Expr& argument : aggregate->arguments) arguments.push_back(attach_subqueries(argument, input));
    Columns columns;
    std::tie(input, columns) = with_columns(input, arguments);
    grouping.calls.push_back(call_on(pending_[aggregate->index].call, columns, aggregate->place));
  }
  std::tie(input, grouping.keys) = sets.size() == 1 ? with_columns(input, keys) : expand_sets(input, keys, sets);
  const Rel grouped = block.relation = make_grouping(input, grouping, place);
  if (const auto end = grouped->as<Grouping>()->window_end; end && bounds.empty()) {
    const WindowShape& shape = *input->columns[*end].window;
    if (shape.size % shape.step != 0)
      throw Mistake{place, "to aggregate a HOP, its size must be a multiple of its slide."};
  }

  const auto over_groups = [&](const Expr& part) -> Expr {
    if (const auto key = place_among(keys, part)) return grouped->column(*key);
    if (const auto aggregate = place_among(aggregates, part)) return grouped->column(grouping.keys.size() + *aggregate);
    if (pending_of(part, Pending::Kind::grouping) != nullptr)
      return grouping_bits(part->arguments, sets,
                           sets.size() > 1 ? grouped->column(keys.size()) : constant(0, DataType::bigint()));
    if (pending_of(part, Pending::Kind::group_window) != nullptr) {
      if (bounds.empty() || !part->name.starts_with(window->text))
        throw Mistake{part->place, part->name + " needs its window in GROUP BY."};
      return grouped->column(*place_among(keys, bounds[part->name.ends_with("START") ? 0
                                                       : part->name.ends_with("END") ? 1
                                                                                     : 2]));
    }
    if (!is_column(part)) return nullptr;
    const bool by_position = std::ranges::any_of(keys, [](const Expr& key) { return !key->value.is_null(); });
    throw Mistake{part->place.script ? part->place : place,
                  quote(scope.relation->columns[part->index].name) +
                      " is neither in GROUP BY nor within an aggregate." +
                      (by_position ? " A number in GROUP BY is a constant, and not a column's position." : "")};
  };
  block.rewrite_all([&](const Expr& value) { return rewrite(value, over_groups); });
}

/// One step for each different window.
void Binder::add_overs(Block& block) {
  Exprs calls;
  block.rewrite_all([&](const Expr& value) {
    if (pending_of(value, Pending::Kind::group_window) != nullptr)
      throw Mistake{value->place, value->name + " needs its window in GROUP BY."};
    collect(value, Pending::Kind::over, calls);
    return value;
  });
  Exprs results(calls.size());
  for (std::size_t first = 0; first < calls.size(); ++first) {
    if (results[first]) continue;
    const auto window_of = [&](const Expr& call, const Columns& columns) {
      Over over = pending_[call->index].over;
      for (std::size_t& column : over.partition) column = columns[column];
      for (SortKey& key : over.order) key.column = columns[key.column];
      return over;
    };
    std::optional<Over> over;
    Columns members;
    for (std::size_t i = first; i < calls.size(); ++i) {
      const auto [input, columns] = with_columns(block.relation, calls[i]->arguments);
      const Over own = window_of(calls[i], columns);
      if (!over) over = own;
      if (results[i] || std::tie(own.partition, own.order, own.by_rows, own.preceding) !=
                            std::tie(over->partition, over->order, over->by_rows, over->preceding))
        continue;
      block.relation = input;
      over->calls.push_back(call_on(pending_[calls[i]->index].call, columns, calls[i]->place));
      members.push_back(i);
    }
    const std::size_t width = block.relation->width();
    block.relation = make_over(block.relation, *over, calls[first]->place);
    for (std::size_t i = 0; i < members.size(); ++i) results[members[i]] = block.relation->column(width + i);
  }
  block.rewrite_all([&](const Expr& value) {
    return rewrite(value, [&](const Expr& part) {
      return part->kind == Expression::Kind::pending && place_among(calls, part) ? results[*place_among(calls, part)]
                                                                                 : nullptr;
    });
  });
  for (const Expr& value : block.values) {
    if (contains(value, Expression::Kind::pending)) throw Mistake{value->place, "this needs a GROUP BY."};
  }
}

}  // namespace weir::detail::query
