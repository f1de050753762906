#include <doctest/doctest.h>

#include <weir/weir.hpp>

namespace readme_test {

using namespace std::chrono_literals;

struct Order {
  std::string userId;
  double amount;
  weir::Timestamp eventTime;
};
WEIR_RECORD(Order, userId, amount, eventTime);

TEST_CASE("the README's first line of C++") {
  const auto at = [](weir::Duration time) { return weir::Timestamp{time}; };
  const std::vector<Order> placed{{"alice", 1, at(0s)}, {"alice", 2, at(4s)}, {"alice", 4, at(5s)}};
  weir::Job job{"orders"};
  const auto orders = job.read(weir::records<Order>(placed), weir::event_time(&Order::eventTime));
  const auto totals = orders.key_by(&Order::userId).window(weir::tumbling(5s)).aggregate(weir::sum(&Order::amount));
  std::vector<double> seen;
  totals.for_each([&](const auto& total) { seen.push_back(total.value); });
  weir::start(job, {.parallelism = 1}).wait();
  CHECK(seen == std::vector{3.0, 4.0});
}

}  // namespace readme_test
