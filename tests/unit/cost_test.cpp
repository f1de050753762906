// Work that must not grow faster than the job. It is counted, not timed.
#include "operators/src/split_schedule.hpp"
#include "support.hpp"

namespace cost_test {

struct CountingMerges {
  using Accumulator = Int;
  std::shared_ptr<Int> merges = std::make_shared<Int>(0);

  static void add(Int& total, const Event& event) { total += event.value; }
  void merge(Int& total, Int other) const {
    total += other;
    ++*merges;
  }
  static Int result(Int total) { return total; }
};

TEST_CASE("a late record in many sliding windows costs their number plus that of the slices, and not the product") {
  weir::Harness harness;
  const CountingMerges aggregate;
  const auto events = harness.input<Event>();
  const auto results =
      harness.output(keyed(events).window(weir::sliding(500ms, 1ms)).allow_lateness(1h).aggregate(aggregate));
  harness.together([&] {
    for (Int time = 0; time < 500; ++time) events.push({"a", 1}, weir::Duration{time});
  });
  events.watermark(10s);
  results.take();
  *aggregate.merges = 0;
  events.push({"a", 1000}, 250ms);
  const auto updates = results.take();
  REQUIRE(updates.size() == 500);
  for (const auto& update : updates) REQUIRE(update.value == 1500 - std::abs(millis(update.window.start)));
  CHECK(*aggregate.merges < 2000);
}

/// Counts how often it is moved, which is what erasing from the front of a list costs.
struct CountedMoves {
  static inline Int moves = 0;
  Int count = 0;

  CountedMoves() = default;
  CountedMoves(const CountedMoves&) = default;
  CountedMoves& operator=(const CountedMoves& other) {  // NOLINT(cert-oop54-cpp)
    count = other.count;
    ++moves;
    return *this;
  }
};
WEIR_RECORD(CountedMoves, count);

struct CountingMoves {
  using Accumulator = CountedMoves;
  static void add(Accumulator& total, const Event& /*event*/) { ++total.count; }
  static void merge(Accumulator& total, const Accumulator& other) { total.count += other.count; }
  static Int result(const Accumulator& total) { return total.count; }
};

TEST_CASE("a key's many windows open, in either order, and expire without each moving the rest") {
  Int step = 10;
  SUBCASE("oldest first") {}
  SUBCASE("newest first") { step = -10; }
  CountedMoves::moves = 0;
  constexpr Int windows = 2000;
  weir::Harness harness;
  const auto events = harness.input<Event>();
  const auto sessions = keyed(events).window(weir::session(1ms));
  const auto fast = harness.output(sessions.aggregate(CountingMoves{}));
  const auto general = harness.output(sessions.changelog().aggregate(CountingMoves{}));
  harness.together([&] {
    for (Int i = 0; i < windows; ++i) events.push({"a", 1}, weir::Duration{i * step});
  });
  harness.finish();
  CHECK(fast.take().size() == windows);
  CHECK(general.take().size() == windows);
  // Each moves at most the rest of its page.
  CHECK(CountedMoves::moves < 64 * windows);
}

TEST_CASE("a read of one split among many does not look at the others") {
  using namespace weir::detail;
  struct Reader final : FollowedReader {
    weir::ReadStatus read_records(ReadCall& /*call*/) override { return weir::ReadStatus::more; }
    std::string position() const override { return {}; }
    Standing standing() const override {
      ++asked;
      return {};
    }
    mutable Int asked = 0;
  } reader;
  const TimeRules rules;
  SplitSchedule schedule;
  for (int i = 0; i < 1000; ++i) schedule.add(rules, {.name = std::to_string(i)}).followed = &reader;
  for (int i = 0; i < 1000; ++i) {
    Split& split = *schedule.furthest_behind();
    REQUIRE(split.saved.name == std::to_string(i));
    ++split.saved.records;
    schedule.update(split);
    REQUIRE(schedule.smallest_watermark(&split) == min_time);
  }
  CHECK(reader.asked == 1000);
}

}  // namespace cost_test
