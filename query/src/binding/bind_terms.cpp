#include <fmt/format.h>

#include "binder.hpp"

namespace weir::detail::query {
namespace {

Expr named_field(const Expr& row, const Name& name) {
  std::vector<std::string> names;
  for (const Field& field : row->type.fields()) names.push_back(field.name);
  if (row->type.id() != TypeId::row)
    throw Mistake{name.place,
                  fmt::format("{} has no fields, so none is named {}.", row->type.text(), quote(name.text))};
  const auto found = std::ranges::find(names, name.text);
  if (found == names.end())
    throw Mistake{name.place, "there is no field " + quote(name.text) + '.' + suggest(name.text, names)};
  return field_of(row, static_cast<std::size_t>(found - names.begin()));
}

/// Null if the scope has none.
Expr find_visible(const Scope& scope, const Name* table, const Name& name) {
  Expr found;
  for (const Scope::Visible& column : scope.visible) {
    if (column.name != name.text || (table != nullptr ? column.table != table->text : column.needs_table)) continue;
    if (found)
      throw Mistake{name.place, "several columns are named " + quote(name.text) + ". Say whose it is, as in t." +
                                    printable(name.text) + '.'};
    found = is_column(column.value) ? column_at(column.value->index, column.value->type, name.place) : column.value;
  }
  return found;
}

Expr literal_of(const Term& term) {
  if (term.type.id() == TypeId::null) return constant({}, term.type);
  if (term.type.layout() == Layout::text) return constant(term.text, term.type);
  if (is_interval(term.type)) return constant(std::int64_t{std::stoll(term.text)}, term.type);
  Expr value = cast(text_constant(term.text), term.type, {}, term.place, OnBadValue::give_null);
  if (value->value.is_null())
    throw Mistake{term.place, quote(term.text) + " is not a value of the type " + term.type.text() + '.'};
  return value;
}

Mistake unknown_function(const Term& term) {
  for (const char* name : {"GROUP_ID", "CURRENT_DATABASE", "NTILE", "CUME_DIST", "PERCENT_RANK", "SOURCE_WATERMARK",
                           "PARSE_JSON", "PREV", "NEXT", "CLASSIFIER"}) {
    if (term.text == name) return lacking(term.place, "the function " + term.text);
  }
  std::vector<std::string> names;
  for (const auto& [name, function] : FunctionTable::built_in().all()) {
    if (!function.help.empty()) names.push_back(name);
  }
  for (const auto& [name, function] : built_in_aggregates()) names.push_back(name);
  return {term.place, "there is no function " + quote(term.text) + '.' + suggest(term.text, names)};
}

bool is_group_window_part(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find('_'));
  const std::string_view part = name.substr(kind.size());
  return (kind == "TUMBLE" || kind == "HOP" || kind == "SESSION") &&
         (part == "_START" || part == "_END" || part == "_ROWTIME" || part == "_PROCTIME");
}

}  // namespace

Expr Binder::bind(const Term& term, const Scope& scope, const Allowed& allowed) {
  switch (term.kind) {
    case Term::Kind::name: return bind_name(term.path, scope, allowed);
    case Term::Kind::star: throw Mistake{term.place, "* stands only among the columns of a SELECT, and in COUNT(*)."};
    case Term::Kind::literal: return literal_of(term);
    case Term::Kind::field: return named_field(bind(term.arguments[0], scope, allowed), {term.text, term.place});
    case Term::Kind::query: return bind_subquery(term, scope, allowed);
    case Term::Kind::call: return bind_function(term, scope, allowed);
    default:
      return cast(bind(term.arguments[0], scope, allowed), term.type, context_.zone, term.place,
                  term.text == "CAST" ? OnBadValue::fail : OnBadValue::give_null);
  }
}

Expr Binder::bind_condition(const Term& term, const Scope& scope, const Allowed& allowed) {
  const Expr value = bind(term, scope, allowed);
  if (value->type.id() != TypeId::boolean && value->type.id() != TypeId::null)
    throw Mistake{term.place, fmt::format("{} needs a condition, and this is {}.", allowed.clause, value->type.text())};
  return cast(value, DataType::boolean(), {});
}

Exprs Binder::bind_all(const std::vector<Term>& terms, const Scope& scope, const Allowed& allowed) {
  Exprs values;
  for (const Term& term : terms) values.push_back(bind(term, scope, allowed));
  return values;
}

Expr Binder::bind_name(const Path& path, const Scope& scope, const Allowed& allowed) {
  for (const Scope* within = &scope; within != nullptr; within = within->outer) {
    // The column's name may follow those of its table, database and catalog.
    for (const std::size_t at : {1, 0, 2, 3}) {
      Expr value = at < path.size() ? find_visible(*within, at > 0 ? &path[at - 1] : nullptr, path[at]) : nullptr;
      if (!value) continue;
      if (within != &scope && within != scope.outer)
        throw lacking(path[0].place, "columns from two queries further out");
      if (within != &scope) {
        value = rewrite(value, [](const Expr& part) {
          return is_column(part) ? make_expression({.kind = Expression::Kind::outer,
                                                    .type = part->type,
                                                    .index = part->index,
                                                    .place = part->place})
                                 : nullptr;
        });
      }
      for (const Name& field : std::span{path}.subspan(at + 1)) value = named_field(value, field);
      return value;
    }
  }
  if (path.size() == 1 && in_capitals(path[0].text) == "PI") return bind_call("PI", {});
  const auto of_first = [&](const Scope::Visible& column) { return column.table == path[0].text; };
  const bool table_known = path.size() > 1 && std::ranges::any_of(scope.visible, of_first);
  std::set<std::string> names;
  for (const Scope::Visible& column : scope.visible) {
    if (!table_known || of_first(column))
      names.insert(path.size() > 1 && !table_known && !column.table.empty() ? column.table : column.name);
  }
  const Name& wrong = path[table_known ? 1 : 0];
  const auto* what = path.size() == 1 || table_known ? "column"
                     : allowed.match != nullptr      ? "pattern variable"
                                                     : "table or column";
  throw Mistake{wrong.place, fmt::format("there is no {} {} here.{}", what, quote(wrong.text),
                                         suggest(wrong.text, {names.begin(), names.end()}))};
}

Expr Binder::bind_function(const Term& term, const Scope& scope, const Allowed& allowed) {
  const std::string& name = term.text;
  if (Expr found = allowed.match != nullptr ? bind_pattern_call(term, scope, allowed) : nullptr) return found;
  const Catalog& catalog = context_.catalog;
  if (catalog.aggregates.contains(name)) return bind_aggregate(term, catalog.aggregates.at(name), scope, allowed);
  if (catalog.functions.contains(name))
    return bind_call(catalog.functions.at(name), bind_all(term.arguments, scope, allowed), context_.zone, term.place);
  if (name == "APPROX_COUNT_DISTINCT") {
    Term exact = term;
    exact.text = "COUNT";
    exact.distinct = true;
    return bind_function(exact, scope, allowed);
  }
  if (built_in_aggregates().contains(name)) return bind_aggregate(term, built_in_aggregates().at(name), scope, allowed);
  if (allowed.aggregates && is_group_window_part(name) && !term.arguments.empty()) {
    const DataType time = bind(term.arguments[0], scope, allowed)->type;
    const bool instant = name.ends_with("TIME") && time.id() == TypeId::timestamp_ltz;
    return pend({Pending::Kind::group_window}, name, instant ? DataType::timestamp_ltz(3) : DataType::timestamp(3), {},
                term.place);
  }
  if (allowed.aggregates && (name == "GROUPING" || name == "GROUPING_ID"))
    return pend({Pending::Kind::grouping}, "GROUPING", DataType::bigint(),
                bind_all(term.arguments, scope, {"GROUPING"}), term.place);
  if (name == "CASE OF") {
    const Expr subject = bind(term.arguments[0], scope, allowed);
    Exprs arguments;
    for (std::size_t i = 1; i + 1 < term.arguments.size(); i += 2) {
      Exprs choices = bind_all(term.arguments[i].arguments, scope, allowed);
      choices.insert(choices.begin(), subject);
      arguments.push_back(bind_call("IN", std::move(choices), context_.zone, term.arguments[i].place));
      arguments.push_back(bind(term.arguments[i + 1], scope, allowed));
    }
    arguments.push_back(bind(term.arguments.back(), scope, allowed));
    return bind_call("CASE", std::move(arguments), context_.zone, term.place);
  }
  if (!FunctionTable::built_in().all().contains(name) || name.starts_with('$')) throw unknown_function(term);
  if (term.over || term.filter || term.distinct)
    throw Mistake{term.place, name + " is no aggregate, so it takes no DISTINCT, FILTER or OVER."};
  return bind_call(name, bind_all(term.arguments, scope, allowed), context_.zone, term.place);
}

Expr Binder::bind_aggregate(const Term& term, const AggregateFunction& function, const Scope& scope,
                            const Allowed& allowed) {
  if (term.over ? allowed.windows == nullptr : !allowed.aggregates && allowed.match == nullptr)
    throw Mistake{term.place,
                  fmt::format("{} cannot stand in {}.", term.over ? "OVER" : "an aggregate", allowed.clause)};
  if (allowed.match != nullptr && (term.distinct || term.filter))
    throw lacking(term.place, "DISTINCT or FILTER within a pattern");
  if (function.needs_order && !term.over) throw Mistake{term.place, term.text + " needs OVER."};
  const Allowed inside{
      .clause = "another aggregate", .aggregates = term.over && allowed.aggregates, .subqueries = allowed.subqueries};
  const bool counts_rows =
      term.text == "COUNT" && term.arguments.size() == 1 && term.arguments[0].kind == Term::Kind::star;
  Call call{function.signature, counts_rows ? Exprs{} : bind_all(term.arguments, scope, inside), context_.zone,
            term.place};
  call.check_count();
  const Expr filter =
      term.filter ? bind_condition(*term.filter, scope, {"FILTER", inside.aggregates, nullptr, inside.subqueries})
                  : nullptr;
  Exprs of_window;
  Over over = term.over ? bind_frame(*term.over, scope, allowed, of_window) : Over{};
  // LEAD is LAG in the opposite order.
  for (SortKey& key : over.order) {
    if (term.text == "LEAD") key = {key.column, !key.descending, !key.nulls_first};
  }

  const auto compute = [&](Aggregate aggregate, Expr argument) {
    Pending pending{term.over ? Pending::Kind::over : Pending::Kind::aggregate, {std::move(aggregate)}, over};
    AggregateCall& made = pending.call;
    made.distinct = term.distinct && made.function.extreme == 0;
    made.place = term.place;
    if (allowed.match != nullptr) return pattern_lookup({.call = made}, argument, made.function.type, term.place);
    // In a stream, Flink's two ranks are both the number of rows so far, ties included.
    const bool in_time = !context_.batch && context_.reads_stream() && !over.order.empty() &&
                         is_column(of_window[over.order[0].column]) &&
                         scope.relation->columns[of_window[over.order[0].column]->index].is_time();
    if (term.text.ends_with("RANK") && in_time) made.function = count_aggregate();
    else if (term.text.ends_with("RANK"))
      argument = bind_call("ROW", {of_window.begin() + std::ssize(over.partition), of_window.end()}, {}, term.place);
    if (term.text == "ROW_NUMBER" || term.text == "LEAD") pending.over.by_rows = true;
    Exprs arguments = of_window;
    for (const auto& [value, place] : {std::pair{argument, &made.argument}, {filter, &made.filter}}) {
      if (value) *place = arguments.size();
      if (value) arguments.push_back(value);
    }
    std::string name = fmt::format("{} {} {} {} {} {}", made.function.name, made.distinct, made.argument.has_value(),
                                   made.filter.has_value(), over.by_rows, over.preceding.value_or(-1));
    for (const SortKey& key : over.order) name += fmt::format(" {}{}{}", key.column, key.descending, key.nulls_first);
    const DataType type = made.function.type;
    return pend(std::move(pending), name + (term.over ? fmt::format(" over {}", over.partition.size()) : ""), type,
                std::move(arguments), term.place);
  };
  AggregateUse use{call, term.ignores_nulls, compute};
  try {
    return function.bind(use);
  } catch (const ValueError& error) {
    throw Mistake{term.place, error.cause + '.'};
  }
}

/// Its columns are numbers of `arguments`.
Over Binder::bind_frame(const WindowClause& clause, const Scope& scope, const Allowed& allowed, Exprs& arguments) {
  WindowClause window = clause;
  if (clause.base) {
    if (!allowed.windows->contains(clause.base->text))
      throw Mistake{clause.base->place, "no WINDOW is named " + quote(clause.base->text) + '.'};
    const WindowClause& base = allowed.windows->at(clause.base->text);
    window.partition = base.partition;
    if (window.order.empty()) window.order = base.order;
    if (!window.by_rows && !window.preceding)
      std::tie(window.by_rows, window.preceding) = std::tie(base.by_rows, base.preceding);
  }
  const Allowed inside{.clause = "OVER", .aggregates = allowed.aggregates};
  arguments = bind_all(window.partition, scope, inside);
  Over over{.partition = first_columns(arguments.size()), .by_rows = window.by_rows};
  for (const OrderTerm& order : window.order) {
    over.order.push_back({arguments.size(), order.descending, order.nulls_first.value_or(!order.descending)});
    arguments.push_back(bind(order.term, scope, inside));
  }
  if (!window.preceding) return over;
  const Expr rows = constant_term(*window.preceding);
  if (window.by_rows && (!is_integer(rows->type) || rows->value.is_null()))
    throw Mistake{window.preceding->place, "ROWS needs a whole number here."};
  over.preceding = window.by_rows ? rows->value.integer() : length_of(*window.preceding);
  if (*over.preceding < 0) throw Mistake{window.preceding->place, "a frame cannot start after its row."};
  return over;
}

/// Equal aggregates get one number, so that they are computed once.
Expr Binder::pend(Pending pending, std::string name, DataType type, Exprs arguments, const Place& place) {
  const bool shared = pending.kind != Pending::Kind::subquery && pending.kind != Pending::Kind::lookup;
  const std::string key =
      name + ' ' + type.text() + (pending.call.argument ? arguments[*pending.call.argument]->type.text() : "");
  const auto [entry, added] =
      pending_numbers_.try_emplace(shared ? key : std::to_string(pending_.size()), pending_.size());
  if (added) pending_.push_back(std::move(pending));
  return make_expression({.kind = Expression::Kind::pending,
                          .type = std::move(type),
                          .arguments = std::move(arguments),
                          .index = entry->second,
                          .name = std::move(name),
                          .place = place});
}

const Binder::Pending* Binder::pending_of(const Expr& value, Pending::Kind kind) const {
  return value->kind == Expression::Kind::pending && pending_[value->index].kind == kind ? &pending_[value->index]
                                                                                         : nullptr;
}

void Binder::collect(const Expr& value, Pending::Kind kind, Exprs& found) const {
  if (pending_of(value, kind) == nullptr) {
    for (const Expr& argument : value->arguments) collect(argument, kind, found);
  } else if (std::ranges::none_of(found, [&](const Expr& other) { return same(value, other); })) {
    found.push_back(value);
  }
}

}  // namespace weir::detail::query
