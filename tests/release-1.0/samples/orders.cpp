// Each user's order totals per 5 seconds, by when the orders were placed.
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Order {
  std::string orderId, userId;
  double amount;
  weir::Timestamp eventTime;
};
WEIR_RECORD(Order, orderId, userId, amount, eventTime);

int main(int argc, char** argv) {
  weir::Job job{"orders"};
  auto totals =
      job.read(weir::files<Order>("samples/data/orders.jsonl"), weir::event_time(&Order::eventTime).disorder(3s))
          .key_by(&Order::userId)
          .window(weir::tumbling(5s))
          .allow_lateness(2s)
          .aggregate(weir::sum(&Order::amount))
          .name("totals");
  totals.write(weir::print()).parallelism(1);
  totals.late().write(weir::print());
  return weir::run(job, argc, argv, {.parallelism = 4});
}
