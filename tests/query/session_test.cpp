#include <doctest/doctest.h>

#include <set>
#include <weir/harness.hpp>
#include <weir/query.hpp>

namespace session_test {

using namespace std::chrono_literals;
using namespace weir;
using Counted = std::tuple<std::string, std::int64_t>;

struct Sale {
  std::string shop;
  std::int32_t price = 0;
};
WEIR_RECORD(Sale, shop, price);

/// A job with the table `sales`, and the view `now_sales`, which has the processing time `pt` too.
struct Sales {
  explicit Sales(HarnessMode mode) : harness{mode} {
    harness.set_clock(1h);
    sql.add_table("sales", input, {.time = "ts"});
    sql.execute("CREATE VIEW now_sales AS SELECT shop, price, PROCTIME() AS pt FROM sales");
  }

  template <class T>
  TestOutput<T> select(const std::string& query) {
    return harness.output(sql.select<T>(query));
  }
  template <class T>
  TestOutput<RowChange<T>> changes(const std::string& query) {
    return harness.output(sql.changes<T>(query));
  }

  Harness harness;
  TestInput<Sale> input = harness.input<Sale>();
  SqlSession sql{harness.job()};
};

/// The rows that have been added since the last call.
template <class T>
std::vector<T> added(const TestOutput<RowChange<T>>& output) {
  std::vector<T> rows;
  for (const auto& change : output.take()) {
    if (change.kind == ChangeKind::insert || change.kind == ChangeKind::update_after) rows.push_back(change.row);
  }
  return rows;
}

TEST_CASE("a query's window closes by the stream's watermark, and its results have its time") {
  for (const HarnessMode mode : HarnessMode::all()) {
    Sales sales{mode};
    const auto out = sales.select<std::tuple<std::int32_t, Timestamp>>(
        "SELECT SUM(price), window_time FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '5' SECOND)) "
        "GROUP BY window_start, window_end, window_time");
    sales.input.push({"a", 2}, 1s);
    sales.input.push({"b", 3}, 4s);
    sales.input.watermark(4998ms);
    CHECK(out.observed().empty());
    sales.input.watermark(4999ms);
    REQUIRE(out.observed().size() == 1);
    CHECK(std::get<0>(out.observed()[0].value) == 5);
    CHECK(out.observed()[0].time == Timestamp{4999ms});
  }
}

TEST_CASE("SQL's windows of processing time close by the clock") {
  for (const HarnessMode mode : HarnessMode::all()) {
    for (const char* query : {"SELECT shop, COUNT(*) FROM TABLE(TUMBLE(TABLE now_sales, DESCRIPTOR(pt), INTERVAL '5' "
                              "SECOND)) GROUP BY window_start, window_end, shop",
                              "SELECT shop, COUNT(*) FROM now_sales GROUP BY shop, SESSION(pt, INTERVAL '3' SECOND)"}) {
      Sales sales{mode};
      const auto out = sales.select<Counted>(query);
      sales.input.push({"a"});
      sales.harness.advance_clock(2s);
      sales.input.push({"a"});
      sales.input.watermark(100h);
      sales.harness.advance_clock(2900ms);
      CHECK(out.take().empty());
      sales.harness.advance_clock(200ms);
      CHECK(out.take() == std::vector<Counted>{{"a", 2}});
      sales.input.push({"a"});
      sales.harness.finish();
      CHECK(out.take() == std::vector<Counted>{{"a", 1}});
    }
  }
}

TEST_CASE("frames, patterns and interval joins work in processing time") {
  const std::pair<const char*, std::vector<std::int32_t>> cases[]{
      {"SELECT SUM(price) OVER (ORDER BY pt RANGE INTERVAL '3' SECOND PRECEDING) FROM now_sales", {1, 3, 4}},
      {"SELECT * FROM now_sales MATCH_RECOGNIZE (ORDER BY pt MEASURES B.price AS p PATTERN (A B) WITHIN INTERVAL '3' "
       "SECOND DEFINE B AS TRUE)",
       {2}},
      {"SELECT b.price FROM now_sales a JOIN now_sales b ON a.shop = b.shop AND b.pt BETWEEN a.pt + INTERVAL '1' "
       "SECOND AND a.pt + INTERVAL '3' SECOND",
       {2}}};
  for (const HarnessMode mode : HarnessMode::all()) {
    for (const auto& [query, expected] : cases) {
      Sales sales{mode};
      const auto out = sales.select<std::int32_t>(query);
      for (const std::int32_t price : {1, 2, 4}) {
        sales.input.push({"a", price});
        sales.harness.advance_clock(2s * price);
      }
      CHECK(out.take() == expected);
    }
  }
}

TEST_CASE("SQL's state expires after its last change, and not before") {
  const std::pair<const char*, std::vector<std::int64_t>> cases[]{
      {"SELECT COUNT(*) FROM sales GROUP BY shop", {1, 2, 3, 1}},
      {"SELECT COUNT(DISTINCT price) FROM sales GROUP BY shop", {1, 2, 3, 1}},
      {"SELECT price FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY price DESC) AS r FROM sales) WHERE "
       "r = 1",
       {1, 2, 3, 0}},
      {"SELECT COUNT(*) OVER (PARTITION BY shop ORDER BY pt) FROM now_sales", {1, 2, 3, 1}},
      {"SELECT COUNT(*) OVER (PARTITION BY shop ORDER BY pt ROWS 9 PRECEDING) FROM now_sales", {1, 2, 3, 1}},
      {"SELECT a.price * 10 + b.price FROM sales a JOIN sales b ON a.shop = b.shop AND a.price > b.price", {21, 32}}};
  for (const HarnessMode mode : HarnessMode::all()) {
    for (const auto& [query, expected] : cases) {
      Sales sales{mode};
      sales.sql.execute("SET 'table.exec.state.ttl' = '10 s'");
      const auto out = sales.changes<std::int64_t>(query);
      for (const std::int32_t price : {1, 2, 3, 0}) {
        sales.input.push({"a", price});
        sales.harness.advance_clock(price == 3 ? 11s : 6s);
      }
      CHECK(added(out) == expected);
    }
  }
}

TEST_CASE("expired state goes, though its keys never come again") {
  for (const std::string query : {"SELECT COUNT(DISTINCT price) FROM sales GROUP BY shop",
                                  "SELECT a.price FROM sales a JOIN sales b USING (shop)"}) {
    Sales sales{{}};
    sales.sql.execute("SET 'table.exec.state.ttl' = '10 s'");
    sales.changes<std::int64_t>(query);
    sales.harness.together([&] {
      for (int shop = 0; shop < 500; ++shop) sales.input.push({std::to_string(shop), 1});
    });
    const auto saved_bytes = [&] {
      sales.harness.crash_and_restore(2);
      sales.harness.crash_and_restore(1);
      std::uint64_t bytes = 0;
      for (const auto& step : sales.harness.metrics().operators) bytes += step.actors[0].state_memory_bytes;
      return bytes;
    };
    const std::uint64_t before = saved_bytes();
    sales.harness.advance_clock(20s);
    CHECK(saved_bytes() < before / 4);
  }
}

enum class Size : std::uint8_t { small, large };
WEIR_ENUM(Size, small, large);

struct Everything {
  std::uint64_t id = 0;
  Size size = Size::small;
  Decimal money;
  std::optional<float> share;
  Duration wait{0};
  std::vector<Sale> sales;
  std::map<std::string, std::uint8_t> counts;
};
WEIR_RECORD(Everything, id, size, money, share, wait, sales, counts);

TEST_CASE("every kind of field goes through SQL unchanged") {
  Harness harness;
  SqlSession sql{harness.job()};
  const auto input = harness.input<Everything>();
  sql.add_table("t", input);
  const auto out =
      harness.output(sql.select<Everything>("SELECT * FROM t WHERE size = 'large' AND sales[1].price = 3"));
  const Everything record{UINT64_MAX, Size::large, Decimal{"-19.9"}, std::nullopt, 90s, {{"a", 3}}, {{"x", 255}}};
  input.push(record);
  input.push({});
  CHECK(to_json(out.take()) == to_json(std::vector{record}));
}

struct Variety {
  using Accumulator = std::set<std::string>;
  void add(Accumulator& seen, const Sale& sale) const { seen.insert(sale.shop + std::to_string(sale.price)); }
  std::int64_t result(const Accumulator& seen) const { return std::ssize(seen); }
};

TEST_CASE("a program's functions and aggregates are called from SQL, also over rows that are taken back") {
  for (const HarnessMode mode : HarnessMode::all()) {
    Sales sales{mode};
    sales.sql.add_function("odd_half",
                           [](std::int32_t price) { return price % 2 == 1 ? std::optional{price / 2} : std::nullopt; });
    sales.sql.add_aggregate<Sale>("variety", Variety{});
    const auto plain = sales.changes<std::int64_t>("SELECT variety(shop, odd_half(odd_half(price))) FROM sales");
    const auto retracting = sales.changes<std::int64_t>(
        "SELECT variety('x', total) FROM (SELECT SUM(price) AS total FROM sales GROUP BY shop)");
    for (const Sale& sale : {Sale{"a", 3}, Sale{"a", 4}, Sale{"b", 3}, Sale{"b", 4}}) sales.input.push(sale);
    CHECK(added(plain) == std::vector<std::int64_t>{1, 2});
    CHECK(added(retracting).back() == 1);
  }
}

TEST_CASE("a stream with a primary key is the versioned table of a temporal join") {
  for (const HarnessMode mode : HarnessMode::all()) {
    Sales sales{mode};
    const auto rates = sales.harness.input<Sale>();
    sales.sql.add_table("rates", rates, {.time = "since", .primary_key = {"shop"}});
    const auto out = sales.select<std::optional<std::int32_t>>(
        "SELECT r.price FROM sales s LEFT JOIN rates FOR SYSTEM_TIME AS OF s.ts AS r ON s.shop = r.shop");
    for (const int second : {1, 2, 5}) sales.input.push({"a"}, second * 1s);
    rates.push({"a", 20}, 5s);
    rates.push({"a", 10}, 2s);
    sales.harness.finish();
    CHECK(out.take() == std::vector<std::optional<std::int32_t>>{std::nullopt, 10, 20});
  }
}

TEST_CASE("a query that does not fit its C++ type is refused with the reason") {
  const auto refusal = [](auto action) -> std::string {
    try {
      Sales sales{{}};
      action(sales);
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  };
  const auto selecting = [&](const std::string& query) {
    return refusal([&](Sales& sales) {
      sales.select<Sale>(query);
      sales.input.push({});
    });
  };
  CHECK(selecting("SELECT shop, price AS prices FROM sales").find("no column for the field \"price\"") !=
        std::string::npos);
  CHECK(selecting("SELECT shop, COUNT(*) AS price FROM sales GROUP BY shop").find("Use changes()") !=
        std::string::npos);
  CHECK(selecting("SELECT shop, 1.5 AS price FROM sales").find("Add a CAST") != std::string::npos);
  CHECK(selecting("SELECT shop, NULLIF(price, 0) AS price FROM sales").find("\"price\" is NULL") != std::string::npos);
  CHECK(refusal([](Sales& sales) { sales.sql.execute("SELECT 1"); }).find("Use select()") != std::string::npos);
}

}  // namespace session_test
