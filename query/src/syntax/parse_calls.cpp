#include <algorithm>

#include "parser.hpp"

namespace weir::detail::query {

Term Parser::function_call() {
  const Place start = here();
  std::string function = in_capitals(take().value);
  take();
  const bool distinct = accept_any({"DISTINCT", "ALL"}) == "DISTINCT";
  auto arguments = call_arguments(function);
  const auto nulls_ignored = [&] { return accept_any({"IGNORE NULLS", "RESPECT NULLS"}) == "IGNORE NULLS"; };
  const bool ignored_inside = nulls_ignored();
  if (sees("ORDER BY")) throw lacking(here(), "ORDER BY within an aggregate");
  expect(")");
  if ((function == "FLOOR" || function.starts_with("CEIL")) && arguments.size() == 2)
    function = function == "FLOOR" ? "FLOOR TO" : "CEIL TO";

  Term made = call(std::move(function), std::move(arguments), start);
  made.distinct = distinct;
  made.ignores_nulls = nulls_ignored() || ignored_inside;
  if (sees("WITHIN GROUP")) throw lacking(here(), "WITHIN GROUP");
  if (accept("FILTER ( WHERE")) {
    made.filter = std::make_shared<const Term>(term());
    expect(")");
  }
  if (accept("OVER"))
    made.over = std::make_shared<const WindowClause>(sees("(") ? window_clause() : WindowClause{here(), name()});
  return made;
}

/// Keywords between arguments are commas by another name.
std::vector<Term> Parser::call_arguments(const std::string& function) {
  if (function == "TRIM") return trim_arguments();
  if (function == "JSON_VALUE" || function == "JSON_QUERY" || function == "JSON_EXISTS")
    return json_path_arguments(function);
  if (function.starts_with("JSON_OBJECT") || function.starts_with("JSON_ARRAY"))
    return json_building_arguments(function);

  std::vector<Term> arguments;
  if (sees(")")) return arguments;
  if (function == "EXTRACT" || function == "TIMESTAMPADD" || function == "TIMESTAMPDIFF")
    arguments.push_back(keyword(time_unit()));
  else arguments.push_back(function == "POSITION" ? sum() : term());
  while (!accept_any({",", "FROM", "FOR", "PLACING", "IN"}).empty()) arguments.push_back(term());
  if (accept("TO")) arguments.push_back(keyword(time_unit()));
  return arguments;
}

/// Gives the text, the characters and the side.
std::vector<Term> Parser::trim_arguments() {
  const std::string side = accept_any({"BOTH", "LEADING", "TRAILING"});
  Term first = sees("FROM") ? keyword(" ") : term();
  if (!accept("FROM")) return {std::move(first), keyword(" "), keyword(side)};
  return {term(), std::move(first), keyword(side)};
}

/// Gives the text, the path, the wrapper or a NULL of the type to return, and then what is done when the result is
/// empty and on an error: each as a keyword and a default value.
std::vector<Term> Parser::json_path_arguments(const std::string& function) {
  std::vector<Term> arguments{term()};
  expect(",");
  arguments.push_back(term());
  Term returned{
      .kind = Term::Kind::cast, .place = here(), .text = "CAST", .arguments = {Term{}}, .type = DataType::string()};
  if (accept("RETURNING")) returned.type = data_type();
  if (function == "JSON_QUERY" && !returned.type.holds_characters())
    throw lacking(returned.place, "RETURNING in JSON_QUERY");
  const std::string wrapper = accept_any({"WITHOUT", "WITH CONDITIONAL", "WITH UNCONDITIONAL", "WITH"});
  if (!wrapper.empty() && !accept("ARRAY WRAPPER")) expect("WRAPPER");
  arguments.push_back(function == "JSON_QUERY" ? keyword(wrapper) : returned);

  arguments.insert(arguments.end(), {keyword(""), Term{}, keyword(""), Term{}});
  for (;;) {
    const auto action =
        accept_any({"NULL", "ERROR", "DEFAULT", "EMPTY ARRAY", "EMPTY OBJECT", "TRUE", "FALSE", "UNKNOWN"});
    if (action.empty()) return arguments;
    Term value = action == "DEFAULT" ? term() : Term{};
    const bool on_empty = accept("ON EMPTY");
    if (!on_empty) expect("ON ERROR");
    arguments[on_empty ? 3 : 5] = keyword(action);
    arguments[on_empty ? 4 : 6] = std::move(value);
  }
}

/// Gives what becomes of NULLs, and then the items, or the keys and values in turn.
std::vector<Term> Parser::json_building_arguments(const std::string& function) {
  const bool object = function.starts_with("JSON_OBJECT");
  std::vector<Term> arguments{keyword(object ? "NULL" : "ABSENT")};
  for (bool more = !sees(")") && !sees("ON NULL", 1); more; more = accept(",")) {
    if (object) {
      if (!sees("KEY VALUE")) accept("KEY");
      arguments.push_back(term());
      expect("VALUE");
    }
    arguments.push_back(term());
  }
  if (sees("ON NULL", 1)) {
    arguments[0] = keyword(take().value);
    expect("ON NULL");
  }
  return arguments;
}

std::string Parser::time_unit() {
  static const std::vector<std::string> units{
      "MILLENNIUM", "CENTURY", "DECADE", "YEAR",   "ISOYEAR", "QUARTER",     "MONTH",       "WEEK",       "DAY",  "DOY",
      "DOW",        "ISODOW",  "HOUR",   "MINUTE", "SECOND",  "MILLISECOND", "MICROSECOND", "NANOSECOND", "EPOCH"};
  if (peek().kind != Token::Kind::word) throw unexpected("a unit of time, such as SECOND");
  std::string unit = peek().value;
  if (unit.ends_with('S')) unit.pop_back();
  if (std::ranges::count(units, unit) == 0)
    throw Mistake{here(), quote(here().text()) + " is not a unit of time." + suggest(unit, units)};
  take();
  return unit;
}

WindowClause Parser::window_clause() {
  WindowClause window{here()};
  expect("(");
  if (sees_name() && !sees("ROWS") && !sees("RANGE")) window.base = name();
  if (accept("PARTITION BY")) window.partition = list_of(&Parser::term);
  if (accept("ORDER BY")) window.order = list_of(&Parser::order_term);
  if (sees("ROWS") || sees("RANGE")) frame(window);
  expect(")");
  window.place = since(window.place);
  return window;
}

void Parser::frame(WindowClause& window) {
  window.by_rows = take().value == "ROWS";
  const bool between = accept("BETWEEN");
  if (accept("CURRENT ROW")) {
    window.preceding = {
        .place = here(), .text = "0", .type = window.by_rows ? DataType::integer() : DataType::interval_day_time()};
  } else {
    if (!accept("UNBOUNDED")) window.preceding = sum();
    expect("PRECEDING");
  }
  if (!between) return;
  expect("AND");
  if (!accept("CURRENT ROW"))
    throw Mistake{here(), "a frame must end at the CURRENT ROW. It cannot take FOLLOWING rows."};
}

OrderTerm Parser::order_term() {
  OrderTerm order{term()};
  order.descending = accept_any({"ASC", "DESC"}) == "DESC";
  if (const std::string nulls = accept_any({"NULLS FIRST", "NULLS LAST"}); !nulls.empty())
    order.nulls_first = nulls == "NULLS FIRST";
  return order;
}

}  // namespace weir::detail::query
