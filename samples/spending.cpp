// SQL within a C++ job: a stream goes in as a table, and the result comes out as a stream.
#include <weir/query.hpp>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Order {
  std::string orderId, userId;
  double amount;
  weir::Timestamp eventTime;
};
WEIR_RECORD(Order, orderId, userId, amount, eventTime);

struct Spending {
  weir::Timestamp window_start;
  std::int64_t buyers;
  double median;
};
WEIR_RECORD(Spending, window_start, buyers, median);

int main(int argc, char** argv) {
  weir::Job job{"spending"};
  auto orders =
      job.read(weir::files<Order>("samples/data/orders.jsonl"), weir::event_time(&Order::eventTime).disorder(10s));
  weir::SqlSession sql{job};
  sql.add_table("orders", orders, {.time = "eventTime"});
  sql.add_function("with_tax", [](double amount) { return amount * 1.25; });
  auto spending = sql.select<Spending>(R"(
    SELECT window_start, COUNT(DISTINCT userId) AS buyers, PERCENTILE(with_tax(amount), 0.5) AS median
    FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(eventTime), INTERVAL '5' SECOND))
    GROUP BY window_start, window_end)");
  spending.write(weir::print());
  return weir::run(job, argc, argv);
}
