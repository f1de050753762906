#include "simulation.hpp"

namespace {

struct InexactSum {
  using Accumulator = Int;
  static void add(Int& sum, const Event& event) { sum += event.value; }
  static void merge(Int& sum, Int other) { sum += other; }
  static Int result(Int sum) { return sum; }
};

using Sum = weir::WindowResult<std::string, Int>;

}  // namespace

TEST_CASE("pre-aggregation changes no result and no late record, as senders go idle and return") {
  for_each_seed(150, [](Random& random) {
    weir::Harness harness;
    const std::array inputs{harness.input<Event>(), harness.input<Event>()};
    const auto windows = inputs[0]
                             .union_with(inputs[1])
                             .key_by(&Event::key)
                             .window(weir::sliding(10ms, weir::Duration{random.between(3, 10)}))
                             .allow_lateness(weir::Duration{random.between(0, 1) * 6});
    const auto plain = windows.aggregate(InexactSum{});
    const auto combined = windows.aggregate_in_two_stages(InexactSum{});
    const std::array results{harness.output(plain), harness.output(combined)};
    const std::array late{harness.output(plain.late()), harness.output(combined.late())};
    std::array<Int, 2> now{};
    for (int step = 0; step < 80; ++step) {
      const auto which = random.up_to(2) - 1;
      const auto& input = inputs[which];
      if (random.one_in(8)) input.set_idle(true);
      else
        harness.together([&] {
          input.set_idle(false);
          for (auto left = random.up_to(6); left > 0; --left) {
            const Int time = (now[which] += random.between(0, 2)) - random.between(0, 9);
            input.push({"k" + std::to_string(random.up_to(3)), random.between(1, 99), time}, weir::Duration{time});
            if (random.one_in(2)) input.watermark(weir::Duration{now[which] - 5});
          }
        });
      REQUIRE(sorted(take_text(results[0])) == sorted(take_text(results[1])));
      REQUIRE((late[0].take() == late[1].take()));
    }
    harness.finish();
    REQUIRE(sorted(take_text(results[0])) == sorted(take_text(results[1])));
  });
}

TEST_CASE("a sender may meet more keys than it can number") {
  constexpr std::uint64_t keys = 70'000;
  weir::Harness harness;
  const auto output = harness.output(harness.job()
                                         .read(weir::generate(2 * keys,
                                                              [](std::uint64_t i) {
                                                                return Event{std::to_string(i % keys), 1, 1};
                                                              }),
                                               weir::event_time(&Event::time).disorder(1s))
                                         .key_by(&Event::key)
                                         .window(weir::tumbling(1s))
                                         .aggregate_in_two_stages(InexactSum{}));
  harness.finish();
  const auto sums = output.take();
  CHECK(sums.size() == keys);
  CHECK(std::ranges::count(sums, 2, &Sum::value) == keys);
}

TEST_CASE("texts of every length are the same key only if every byte is the same") {
  for (std::size_t size = 0; size <= 20; ++size) {
    const std::string text(size, 'a');
    CHECK(weir::detail::same_key(text, std::string(size, 'a')));
    CHECK_FALSE(weir::detail::same_key(text, text + 'a'));
    for (std::size_t at = 0; at < size; ++at)
      CHECK_FALSE(weir::detail::same_key(text, std::string{text}.replace(at, 1, "b")));
  }
}
