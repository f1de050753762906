// Joins orders to their payments, and raises an alert for an order that has none within 15 minutes.
#include <weir/weir.hpp>
using namespace std::chrono_literals;

struct Order {
  std::string id;
  double amount;
  weir::Timestamp time;
};
WEIR_RECORD(Order, id, amount, time);

struct Payment {
  std::string order, method;
  weir::Timestamp time;
};
WEIR_RECORD(Payment, order, method, time);

struct Notice {
  std::string order, status;
};
WEIR_RECORD(Notice, order, status);

constexpr auto time_to_pay = 15min;

// The two streams arrive in any order, so the verdict waits until the watermark says that both are in.
struct AlertIfUnpaid {
  using Context = weir::KeyedContext<std::string, Notice>;
  weir::ListState<weir::Timestamp> payments;

  void open(weir::KeyedSetup<std::string>& setup) {
    payments = setup.list_state<weir::Timestamp>("payments", weir::Ttl{time_to_pay + 1ms, weir::TimeDomain::event});
  }
  static void on_left(const Order& order, Context& context) { context.set_timer(order.time + time_to_pay); }
  void on_right(const Payment& payment, Context& context) const { payments.add(context, payment.time); }
  void on_timer(weir::Timer deadline, Context& context) const {
    const auto in_time = [&](weir::Timestamp paid) { return paid <= deadline.time; };
    if (std::ranges::none_of(payments.get(context), in_time)) context.emit({context.key(), "unpaid"});
  }
};

int main(int argc, char** argv) {
  weir::Job job{"unpaid_orders"};
  auto orders = job.read(weir::files<Order>("samples/data/placed.csv"), weir::event_time(&Order::time).disorder(1min))
                    .key_by(&Order::id);
  auto payments =
      job.read(weir::files<Payment>("samples/data/payments.csv"), weir::event_time(&Payment::time).disorder(1min))
          .key_by(&Payment::order);

  auto paid =
      orders.interval_join(payments, weir::between(0min, time_to_pay), [](const Order& order, const Payment& payment) {
        return Notice{order.id, "paid by " + payment.method};
      });
  auto unpaid = orders.connect(payments).process<Notice>(AlertIfUnpaid{});
  paid.union_with(unpaid).write(weir::print());
  return weir::run(job, argc, argv);
}
