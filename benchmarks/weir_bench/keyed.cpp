#include "workloads.hpp"

namespace bench {
namespace {

struct Order {
  std::string userId;
  std::int64_t amount = 0;
  weir::Timestamp eventTime;
};
WEIR_RECORD(Order, userId, amount, eventTime);

using KeyCount = std::pair<std::uint32_t, std::int64_t>;

struct EveryFourth {
  weir::ValueState<std::pair<std::int64_t, std::int64_t>> totals;

  void open(weir::KeyedSetup<std::uint32_t>& setup) {
    totals = setup.value_state<std::pair<std::int64_t, std::int64_t>>("totals");
  }

  void on_record(const Event& event, weir::KeyedContext<std::uint32_t, KeyCount>& context) const {
    auto& [count, sum] = totals.edit(context);
    sum += event.value;
    if (++count % 4 == 0) context.emit({event.key, count});
  }
};

void every_fourth(const Setup& setup, auto source) {
  const auto rows = setup.job.read(source).key_by(&Event::key).template process<KeyCount>(EveryFourth{});
  add_up(rows, setup.tally, [](const KeyCount& row) { return row_hash(row.first, row.second); });
}

}  // namespace

void join(const Setup& setup) {
  const auto all = setup.job.read(events<100'000>(setup.events), event_time());
  const auto side = [&](int number) {
    return all.filter([number](const Event& event) { return event.side == number; }).key_by(&Event::key);
  };
  const auto pairs =
      side(0).interval_join(side(1), weir::between(-500ms, 500ms), [](const Event& left, const Event& right) {
        return std::pair{left, right};
      });
  add_up(pairs, setup.tally, [](const std::pair<Event, Event>& pair) {
    return row_hash(pair.first.key, pair.first.time, pair.second.time, pair.first.value, pair.second.value);
  });
}

void state(const Setup& setup) { every_fourth(setup, events<5'000'000>(setup.events)); }
void growth_state(const Setup& setup) { every_fourth(setup, shaped_events(setup)); }

void orders(const Setup& setup) {
  if (setup.input.empty()) throw weir::UsageError{"the orders workload needs --input FILE."};
  const auto totals = setup.job.read(weir::files<Order>(setup.input), weir::event_time(&Order::eventTime).disorder(1s))
                          .key_by(&Order::userId)
                          .window(weir::tumbling(5s))
                          .aggregate(weir::all_of(weir::count(), weir::sum(&Order::amount)));
  add_up(totals, setup.tally, window_hash);
}

}  // namespace bench
