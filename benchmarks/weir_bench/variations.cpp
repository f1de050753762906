#include <cmath>

#include "workloads.hpp"

// The tumbling workload with other types and shapes.
namespace bench {
namespace {

struct NamedEvent {
  std::string key;
  std::int64_t value = 0;
  std::int64_t time = 0;
};
WEIR_RECORD(NamedEvent, key, value, time);

struct CountAndSum {
  struct Accumulator {
    std::int64_t count = 0;
    std::int64_t sum = 0;
    WEIR_FIELDS(Accumulator, count, sum)
  };

  static void add(Accumulator& total, const Event& event) { merge(total, {1, event.value}); }
  static void merge(Accumulator& total, const Accumulator& other) {
    total.count += other.count;
    total.sum += other.sum;
  }
  static Accumulator result(const Accumulator& total) { return total; }
};

}  // namespace

void tumbling_strings(const Setup& setup) {
  constexpr std::uint32_t keys = 10'000;
  std::vector<std::string> names;
  names.reserve(keys);
  for (std::uint32_t key = 0; key < keys; ++key) names.push_back("user-" + std::to_string(key));
  const auto named_event = [names](std::uint64_t i) {
    const Event plain = event(i, keys);
    return NamedEvent{names[plain.key], plain.value, plain.time};
  };
  const auto totals =
      setup.job.read(weir::generate(setup.events, named_event), weir::event_time(&NamedEvent::time).disorder(1s))
          .key_by(&NamedEvent::key)
          .window(weir::tumbling(5s))
          .aggregate(weir::all_of(weir::count(), weir::sum(&NamedEvent::value)));
  add_up(totals, setup.tally, window_hash);
}

void tumbling_own(const Setup& setup) {
  const auto totals = setup.job.read(events<10'000>(setup.events), event_time())
                          .key_by(&Event::key)
                          .window(weir::tumbling(5s))
                          .aggregate(CountAndSum{});
  add_up(totals, setup.tally, window_hash);
}

void growth(const Setup& setup) {
  const Shape shape = setup.shape;
  if (shape.keys == 0 || shape.keys > UINT32_MAX) throw weir::UsageError{"--keys: give a number from 1 to 2^32 - 1."};
  const auto shaped_event = [keys = static_cast<std::uint32_t>(shape.keys),
                             hot_in_32 = std::lround(shape.hot_share * 32)](std::uint64_t i) {
    Event made = event(i, keys);
    if (static_cast<long>(splitmix64(i) >> 43 & 31) < hot_in_32) made.key = 0;
    return made;
  };
  const auto totals = setup.job.read(weir::generate(setup.events, shaped_event), event_time())
                          .key_by(&Event::key)
                          .window(weir::sliding(shape.size, shape.slide))
                          .aggregate(weir::all_of(weir::count(), weir::sum(&Event::value)));
  add_up(totals, setup.tally, window_hash);
}

}  // namespace bench
