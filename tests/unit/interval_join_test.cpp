#include "support.hpp"

namespace interval_join_test {

using Pair = std::pair<Int, Int>;

TEST_CASE(
    "a join gives each record its partners in order of time, however busy its key is and wherever they are held") {
  for_each_seed(10, [](Random& random) {
    weir::Harness harness;
    const std::array inputs{harness.input<Event>(), harness.input<Event>()};
    const auto output = harness.output(keyed(inputs[0]).interval_join(keyed(inputs[1]), weir::between(-100ms, 100ms),
                                                                      [](const Event& left, const Event& right) {
                                                                        return Pair{left.value, right.value};
                                                                      }));
    std::array<std::multimap<Int, Event>, 2> by_time;
    std::vector<Pair> expected;
    const Int keys = random.up_to(300);
    for (Int number = 0; number < 1500; ++number) {
      const bool in_a_burst = number % 500 > 400;
      const Event event{std::to_string(in_a_burst ? 0 : random.between(0, keys)), number,
                        number + random.between(1, 30)};
      const std::size_t side = random.index(2);
      inputs[side].push(event, weir::Duration{event.time});
      for (const auto& [time, other] : by_time[1 - side]) {
        if (other.key == event.key && std::abs(time - event.time) <= 100)
          expected.push_back(side == 0 ? Pair{number, other.value} : Pair{other.value, number});
      }
      by_time[side].emplace(event.time, event);
      for (const auto& input : inputs) input.watermark(weir::Duration{number});
    }
    CHECK(output.take() == expected);
  });
}

}  // namespace interval_join_test
