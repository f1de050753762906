#include "parser.hpp"

namespace weir::detail::query {
namespace {

QueryPtr shared_query(Query query) { return std::make_shared<const Query>(std::move(query)); }

TableTerm join_of(TableTerm left, TableTerm right, const Place& place) {
  TableTerm join{.kind = TableTerm::Kind::join, .place = place};
  join.inputs.push_back(std::move(left));
  join.inputs.push_back(std::move(right));
  return join;
}

}  // namespace

bool Parser::sees_query(std::size_t ahead) const {
  return sees("SELECT", ahead) || sees("WITH", ahead) || sees("VALUES", ahead);
}

/// Tells `((SELECT a) UNION (SELECT b))` from `((SELECT a) + 1)` and `((SELECT a) t JOIN u)`.
bool Parser::sees_query_in_brackets() {
  std::size_t opened = 0;
  while (opened <= deepest_nesting && sees("(", opened)) ++opened;
  if (opened == 0 || !sees_query(opened)) return false;
  std::size_t ahead = opened;
  for (std::size_t depth = opened; opened > 1 && peek(ahead).kind != Token::Kind::end; ++ahead) {
    if (sees("(", ahead)) ++depth;
    if (!sees(")", ahead) || --depth >= opened) continue;
    opened = depth;
    const auto follows = [&](std::string_view word) { return sees(word, ahead + 1); };
    if (std::ranges::none_of(std::array{")", "UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT"}, follows)) return false;
  }
  return true;
}

QueryPtr Parser::query() {
  const Nested nested{*this};
  const Place start = here();
  std::vector<NamedQuery> with;
  if (sees("WITH RECURSIVE")) throw lacking(here(), "WITH RECURSIVE");
  if (accept("WITH")) with = list_of(&Parser::named_query);
  Query made = set_operation(/*intersections=*/false);
  made.with = std::move(with);
  if (accept("ORDER BY")) made.order = list_of(&Parser::order_term);
  if (accept("LIMIT") && !accept("ALL")) made.limit = whole_number();
  if (accept("OFFSET")) {
    made.offset = whole_number();
    accept_any({"ROW", "ROWS"});
  }
  if (!accept_any({"FETCH FIRST", "FETCH NEXT"}).empty()) {
    made.limit = peek().kind == Token::Kind::number ? whole_number() : 1;
    if (!accept("ROW ONLY")) expect("ROWS ONLY");
  }
  made.place = since(start);
  return shared_query(std::move(made));
}

NamedQuery Parser::named_query() {
  NamedQuery named{name()};
  if (sees("(")) named.columns = names_in_brackets();
  expect("AS (");
  named.query = query();
  expect(")");
  return named;
}

/// INTERSECT binds more tightly than the others.
Query Parser::set_operation(bool intersections) {
  const auto operand = [&] { return intersections ? query_primary() : set_operation(/*intersections=*/true); };
  Query left = operand();
  for (std::size_t levels = 0;;) {
    const Place place = here();
    const std::string kind = intersections ? accept_any({"INTERSECT"}) : accept_any({"UNION", "EXCEPT"});
    if (kind.empty()) return left;
    const bool all = accept_any({"ALL", "DISTINCT"}) == "ALL";
    const auto* chain = std::get_if<SetOperation>(&left.body);
    if (chain == nullptr || kind != "UNION" || chain->name != kind || chain->all != all) {
      if (++levels > deepest_nesting) throw too_deep();
      left = Query{.place = place, .body = SetOperation{kind, all, {shared_query(std::move(left))}}};
    }
    std::get<SetOperation>(left.body).operands.push_back(shared_query(operand()));
  }
}

Query Parser::query_primary() {
  Query made{here()};
  if (accept("(")) {
    made.body = query();
    expect(")");
  } else if (accept("VALUES")) {
    made.body = ValuesList{list_of(&Parser::term)};
  } else if (accept("TABLE")) {
    made.body = Select{.items = {{{.kind = Term::Kind::star, .place = here()}}}, .from = table_primary()};
  } else {
    made.body = select();
  }
  return made;
}

Select Parser::select() {
  expect("SELECT");
  hints();
  Select made{.distinct = accept_any({"DISTINCT", "ALL"}) == "DISTINCT", .items = list_of(&Parser::select_item)};
  if (accept("FROM")) made.from = from_list();
  if (accept("WHERE")) made.where = term();
  if (accept("GROUP BY")) made.group_by = list_of(&Parser::grouping_element);
  if (accept("HAVING")) made.having = term();
  for (bool more = accept("WINDOW"); more; more = accept(",")) {
    const std::string window = name().text;
    expect("AS");
    made.windows[window] = window_clause();
  }
  if (accept("QUALIFY")) made.qualify = term();
  return made;
}

NamedTerm Parser::select_item() { return {term(), alias()}; }

Term Parser::grouping_element() {
  const Nested nested{*this};
  const Place start = here();
  if (accept("( )")) return call("ROW", {}, start);
  if (!accept("GROUPING SETS (")) return term();
  auto sets = list_of(&Parser::grouping_element);
  expect(")");
  return call("GROUPING SETS", std::move(sets), start);
}

/// Commas bind as joins do, from the left.
TableTerm Parser::from_list() {
  const Nested nested{*this};
  TableTerm left = table_primary();
  for (std::size_t joins = 0;; ++joins) {
    if (joins > deepest_nesting) throw too_deep();
    const Place start = here();
    const bool cross = accept(",") || accept("CROSS JOIN");
    const bool natural = !cross && accept("NATURAL");
    const std::string side = cross ? "" : accept_any({"INNER", "LEFT", "RIGHT", "FULL"});
    if (!cross && !natural && side.empty() && !sees("JOIN")) return left;
    if (!cross && !accept("OUTER JOIN")) expect("JOIN");

    const Place place = since(start);
    left = join_of(std::move(left), table_primary(), place);
    left.natural = natural;
    if (side == "LEFT") left.join_type = JoinType::left;
    if (side == "RIGHT") left.join_type = JoinType::right;
    if (side == "FULL") left.join_type = JoinType::full;
    if (cross || natural) continue;
    if (accept("USING")) left.using_columns = names_in_brackets();
    else if (accept("ON")) left.condition = term();
    else throw unexpected("ON or USING");
  }
}

TableTerm Parser::table_primary() {
  const bool lateral = accept("LATERAL");
  TableTerm table{.place = here()};
  if (sees_query_in_brackets()) {
    take();
    table.kind = TableTerm::Kind::query;
    table.query = query();
    table.lateral = lateral;
    expect(")");
  } else if (accept("(")) {
    table = from_list();
    expect(")");
  } else if (accept("UNNEST (")) {
    table.kind = TableTerm::Kind::unnest;
    table.arguments = {term()};
    expect(")");
    table.with_ordinality = accept("WITH ORDINALITY");
  } else if (accept("TABLE (")) {
    table = window_function();
    expect(")");
  } else if (sees_name() && sees("(", 1)) {
    table = window_function();
  } else {
    table.path = path();
    table.hinted_options = hints();
    if (accept("FOR SYSTEM_TIME AS OF")) table.as_of = term();
  }
  table_alias(table);
  return sees("MATCH_RECOGNIZE") ? match_recognize(std::move(table)) : std::move(table);
}

void Parser::table_alias(TableTerm& table) {
  const auto given = alias();
  if (!given) return;
  table.alias = given;
  if (sees("(")) table.column_aliases = names_in_brackets();
}

/// Its arguments are the time column and then the lengths, in their usual order however they are named.
TableTerm Parser::window_function() {
  const Nested nested{*this};
  TableTerm window{.kind = TableTerm::Kind::window, .place = here()};
  const std::string kind = accept_any({"TUMBLE", "HOP", "CUMULATE", "SESSION"});
  if (kind.empty()) throw lacking(here(), "the table function " + quote(here().text()));
  window.path = {{kind, window.place}};
  expect("(");
  std::multimap<std::size_t, Term> arguments;
  do {
    const std::array<std::string_view, 7> order{"DATA", "TIMECOL", "SLIDE", "STEP", "GAP", "SIZE", "OFFSET"};
    std::size_t rank = arguments.size() + window.inputs.size();
    if (sees("=>", 1)) {
      rank = static_cast<std::size_t>(std::ranges::find(order, in_capitals(peek().value)) - order.begin());
      if (rank == order.size()) throw unexpected("DATA, TIMECOL, SIZE, SLIDE, STEP, GAP or OFFSET");
      next_ += 2;
    }
    if (rank == 0) {
      if (!sees("(")) expect("TABLE");
      window.inputs.push_back(table_primary());
      if (accept("PARTITION BY")) {
        do window.partition.push_back(term());
        while (!sees(", DESCRIPTOR") && !sees("=>", 2) && accept(","));
      }
    } else if (rank == 1) {
      expect("DESCRIPTOR (");
      arguments.emplace(rank, name_or_star());
      expect(")");
    } else {
      arguments.emplace(rank, term());
    }
  } while (accept(","));
  expect(")");
  if (window.inputs.size() != 1 || !arguments.contains(1))
    throw Mistake{window.place, kind + " needs a TABLE, and then the DESCRIPTOR of its time column."};
  for (auto& [rank, argument] : arguments) window.arguments.push_back(std::move(argument));
  if (window.partition.size() == 1 && window.partition[0].calls("ROW"))
    window.partition = std::vector{window.partition[0].arguments};
  return window;
}

TableTerm Parser::match_recognize(TableTerm input) {
  TableTerm table{.kind = TableTerm::Kind::match, .place = here()};
  table.inputs.push_back(std::move(input));
  MatchClause match;
  expect("MATCH_RECOGNIZE (");
  if (accept("PARTITION BY")) match.partition = list_of(&Parser::term);
  expect("ORDER BY");
  match.order = list_of(&Parser::order_term);
  if (accept("MEASURES")) match.measures = list_of(&Parser::select_item);
  if (sees("ALL ROWS")) throw lacking(here(), "ALL ROWS PER MATCH");
  accept("ONE ROW PER MATCH");
  if (accept("AFTER MATCH SKIP PAST LAST ROW")) {
    match.skip = AfterMatch::past_last_row;
  } else if (!accept("AFTER MATCH SKIP TO NEXT ROW") && accept("AFTER MATCH SKIP TO")) {
    match.skip =
        accept_any({"FIRST", "LAST"}) == "FIRST" ? AfterMatch::first_of_variable : AfterMatch::last_of_variable;
    match.skip_to = name();
  }
  expect("PATTERN (");
  do match.pattern.push_back(pattern_step());
  while (!accept(")"));
  if (accept("WITHIN")) match.within = sum();
  expect("DEFINE");
  match.definitions = list_of(&Parser::definition);
  expect(")");
  table.match = std::make_shared<const MatchClause>(std::move(match));
  table_alias(table);
  return table;
}

PatternStep Parser::pattern_step() {
  if (sees("(") || sees("|") || sees("^") || sees("PERMUTE ("))
    throw lacking(here(), "groups, alternatives, anchors or PERMUTE in a pattern");
  PatternStep step{name()};
  const std::string quantifier = accept_any({"*", "+", "?", "{"});
  if (quantifier == "{") {
    step.least = step.most = sees(",") ? 0 : whole_number();
    if (accept(",")) step.most = sees("}") ? PatternStep::any_number : whole_number();
    if (step.most < std::max<std::size_t>(step.least, 1))
      throw Mistake{here(), "no number of rows is within these bounds."};
    expect("}");
  } else if (!quantifier.empty()) {
    step.least = quantifier == "+" ? 1 : 0;
    step.most = quantifier == "?" ? 1 : PatternStep::any_number;
  }
  step.reluctant = !quantifier.empty() && accept("?");
  return step;
}

NamedTerm Parser::definition() {
  Name variable = name();
  expect("AS");
  return {term(), std::move(variable)};
}

}  // namespace weir::detail::query
