#include <doctest/doctest.h>

#include "query/src/binding/binder.hpp"
#include "query/src/syntax/parser.hpp"
#include "query/src/types/conversions.hpp"

namespace planner_test {

using namespace weir::detail::query;

constexpr std::string_view tables = R"(
CREATE TABLE orders (id BIGINT, shop STRING, price DECIMAL(10, 2), ts TIMESTAMP(3),
                     WATERMARK FOR ts AS ts - INTERVAL '5' SECOND) WITH ('connector' = 'filesystem');
CREATE TABLE payments (order_id BIGINT, paid TIMESTAMP(3), WATERMARK FOR paid AS paid) WITH ('connector' = 'filesystem');
)";

Rel plan(const std::string& query) {
  Catalog catalog;
  for (const Statement& statement : parse_script({.text = std::string{tables}})) {
    const auto& create = std::get<CreateTable>(statement);
    catalog.add(create.path, {.table = catalog.complete(create)});
  }
  Binder binder{{.catalog = catalog, .open_table = [](TablePtr&) { return ChangeMode::inserts; }}};
  return binder.query(*std::get<QueryPtr>(parse_script({.text = query}).at(0)));
}

/// The first step of that kind on the way from the result to the tables, or null.
template <class Step>
const Step* find_step(const Rel& relation) {
  if (const Step* step = relation->as<Step>()) return step;
  for (const Rel& input : relation->inputs) {
    if (const Step* step = find_step<Step>(input)) return step;
  }
  return nullptr;
}

/// The planner folds constants with the kernels that run on records.
std::string value_of(const std::string& expression) {
  const Rel result = plan("SELECT " + expression + " FROM orders");
  const Expr value = std::get<Calc>(result->step).values.at(0);
  REQUIRE(is_constant(value));
  return text_of(value->value, value->type);
}

std::string refusal_of(const std::string& query) {
  try {
    plan(query);
  } catch (const Mistake& mistake) {
    return mistake.what();
  }
  return "it was accepted";
}

TEST_CASE("SQL expressions have Flink's values") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 + 2 * 3", "7"},
      {"-7 / 2", "-3"},
      {"1.50 * 2.5", "3.750"},
      {"ROUND(2.345, 2)", "2.35"},
      {"CAST(10000000 AS DOUBLE)", "1.0E7"},
      {"TRY_CAST('x' AS INT)", "NULL"},
      {"1 IN (2, CAST(NULL AS INT))", "NULL"},
      {"CAST(NULL AS BOOLEAN) OR TRUE", "TRUE"},
      {"CASE WHEN 1 > 2 THEN 1 ELSE 2 END", "2"},
      {"UPPER('café') || '!'", "CAFÉ!"},
      {"SUBSTRING('héllo' FROM 2 FOR 3)", "éll"},
      {"'weir' LIKE 'w_i%'", "TRUE"},
      {"REGEXP_EXTRACT('a=12', '=([0-9]+)', 1)", "12"},
      {"MD5('abc')", "900150983cd24fb0d6963f7d28e17f72"},
      {"DATE '2024-01-31' + INTERVAL '1' MONTH", "2024-02-29"},
      {"DATE_FORMAT(TIMESTAMP '2024-03-05 07:08:09', 'dd/MM/yyyy HH:mm')", "05/03/2024 07:08"},
      {"ARRAY[4, 5, 6][2]", "5"},
      {R"(JSON_VALUE('{"a": {"b": "c"}}', '$.a.b'))", "c"},
  };
  for (const auto& each : cases) {
    CAPTURE(each.first);
    CHECK(value_of(each.first) == each.second);
  }
}

TEST_CASE("a SQL aggregate takes rows back unless it is by window") {
  CHECK(plan("SELECT shop, SUM(price) FROM orders GROUP BY shop")->updating);
  const Rel windowed = plan(
      "SELECT window_end, SUM(price) AS total FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) "
      "GROUP BY window_start, window_end");
  CHECK_FALSE(windowed->updating);
  CHECK(windowed->names() == std::vector<std::string>{"window_end", "total"});
  CHECK(windowed->columns[1].type == parse_type("DECIMAL(38, 2)"));
}

TEST_CASE("a SQL outer join takes rows back unless its times are bounded") {
  const std::string join = "SELECT id, order_id FROM orders LEFT JOIN payments ON id = order_id";
  CHECK(plan(join)->updating);
  CHECK_FALSE(plan(join + " AND paid BETWEEN ts AND ts + INTERVAL '1' HOUR")->updating);
}

TEST_CASE("a filter on ROW_NUMBER becomes a ranking") {
  const Rel top = plan(
      "SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY price DESC) AS n FROM orders) "
      "WHERE n <= 3");
  const auto* ranking = find_step<Ranking>(top);
  REQUIRE(ranking != nullptr);
  CHECK(ranking->to == 3);
  CHECK(ranking->order.at(0).descending);
}

TEST_CASE("a SQL plan reads only the fields that it uses") {
  const Rel result = prune({plan("SELECT price, ts FROM orders WHERE id > 1")}, false).at(0);
  const auto* scan = find_step<Scan>(result);
  REQUIRE(scan != nullptr);
  CHECK(scan->fields == Columns{0, 2, 3});
}

TEST_CASE("a mistake in SQL is shown in its place") {
  const std::string refusal = refusal_of("SELECT id,\nprise FROM orders");
  CHECK(refusal.starts_with("line 2: "));
  CHECK(refusal.ends_with("Did you mean \"price\"?\n  prise FROM orders\n  ^^^^^"));
  CHECK(refusal_of("SELECT shop FROM orders GROUP BY id").ends_with("\n         ^^^^"));
  CHECK(refusal_of("SELECT " + std::string(100'000, '(') + '1').find("200") != std::string::npos);
}

}  // namespace planner_test
