#include "function.hpp"

namespace weir::detail::query {
namespace {

Expr branching(const Call& call, Expression::Kind kind, DataType type) {
  return make_expression({.kind = kind,
                          .type = std::move(type),
                          .arguments = call.arguments,
                          .name = kind == Expression::Kind::choice ? "CASE" : "COALESCE",
                          .place = call.place});
}

Expr searched_case(Call& call) {
  std::vector<std::size_t> results;
  for (std::size_t i = 0; i + 1 < call.size(); i += 2) {
    call.coerce(i, DataType::boolean());
    results.push_back(i + 1);
  }
  results.push_back(call.size() - 1);
  const DataType type = call.unify(results);
  return branching(call, Expression::Kind::choice, type);
}

Expr first_known(Call& call) {
  const DataType type = call.unify();
  return branching(call, Expression::Kind::coalesce, type);
}

}  // namespace

void add_conditionals(FunctionTable& table) {
  table.add("CASE", "condition, result, otherwise...", "", searched_case);
  table.add("IF", "condition, result, otherwise", "`result` if the condition is TRUE, and else the other",
            searched_case);
  table.add("COALESCE", "value...", "The first that is not NULL", first_known);
  table.add("IFNULL", "value, replacement", "The replacement if the value is NULL", first_known);
  table.add("NULLIF", "a, b", "NULL if they are equal, and else `a`", [](Call& call) {
    return call.of("CASE", {call.of("=", call.arguments), constant({}, call.type(0)), call.arguments[0]});
  });
  table.add("GREATEST", "value...", "The highest, or NULL if any is NULL", [](Call& call) {
    return call.by_values(call.unify(),
                          [](const Value::List& values) { return *std::max_element(values.begin(), values.end()); });
  });
  table.add("LEAST", "value...", "The lowest, or NULL if any is NULL", [](Call& call) {
    return call.by_values(call.unify(),
                          [](const Value::List& values) { return *std::min_element(values.begin(), values.end()); });
  });
  table.add("TYPEOF", "value", "Its type, as text", [](Call& call) { return text_constant(call.type(0).text()); });
}

}  // namespace weir::detail::query
