// Each user's order totals per 5 seconds, from Kafka into PostgreSQL. Late orders go to a topic of their own.
// `scripts/services start kafka postgres` starts servers at the default addresses.
#include <weir/kafka.hpp>
#include <weir/sql.hpp>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Order {
  std::string orderId, userId;
  double amount;
  weir::Timestamp eventTime;
};
WEIR_RECORD(Order, orderId, userId, amount, eventTime);

int main(int argc, char** argv) {
  std::string orders = "kafka://127.0.0.1:9092/orders";
  std::string database = "postgresql://weir:weir@127.0.0.1:5432/weir";
  bool until_end = false;

  const auto build = [&] {
    weir::Job job{"orders"};
    auto totals = job.read(weir::kafka_source<Order>(orders, {.until_end = until_end, .group = "orders"}),
                           weir::event_time(&Order::eventTime).disorder(3s).idle_after(1min))
                      .key_by(&Order::userId)
                      .window(weir::tumbling(5s))
                      .allow_lateness(2s)
                      .aggregate(weir::sum(&Order::amount))
                      .name("totals");
    totals.write(weir::sql_sink(database, "order_totals", {.create = true}));
    totals.late().write(weir::kafka_sink(orders + "-late", {.key = "userId"}));
    return job;
  };
  return weir::CommandLine{"orders_kafka", "Sums each user's orders per 5 seconds."}
      .option("--orders", &orders, "The topic of orders")
      .option("--database", &database, "Where the table order_totals is kept")
      .option("--until-end", &until_end, "Stop at the topic's present end")
      .run(argc, argv, build);
}
