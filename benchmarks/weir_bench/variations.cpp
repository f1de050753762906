#include <cmath>

#include "workloads.hpp"

// The tumbling workload with other types and shapes.
namespace bench {
namespace {

template <class Value>
struct NamedEvent {
  std::string key;
  Value value = 0;
  std::int64_t time = 0;
  WEIR_FIELDS(NamedEvent, key, value, time)
};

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

void count_and_sum(const Setup& setup, auto window) {
  const auto totals = setup.job.read(shaped_events(setup), event_time())
                          .key_by(&Event::key)
                          .window(window)
                          .aggregate(weir::all_of(weir::count(), weir::sum(&Event::value)));
  add_up(totals, setup.tally, window_hash);
}

/// Each value is so many of `unit`.
template <class Value>
auto totals_by_name(const Setup& setup, Value unit) {
  using Named = NamedEvent<Value>;
  constexpr std::uint32_t keys = 10'000;
  std::vector<std::string> names;
  names.reserve(keys);
  for (std::uint32_t key = 0; key < keys; ++key) names.push_back("user-" + std::to_string(key));
  const auto named_event = [names, unit](std::uint64_t i) {
    const Event plain = event(i, keys);
    return Named{names[plain.key], plain.value * unit, plain.time};
  };
  return setup.job.read(weir::generate(setup.events, named_event), weir::event_time(&Named::time).disorder(1s))
      .key_by(&Named::key)
      .window(weir::tumbling(5s))
      .aggregate(weir::all_of(weir::count(), weir::sum(&Named::value)));
}

}  // namespace

void tumbling_strings(const Setup& setup) { add_up(totals_by_name(setup, std::int64_t{1}), setup.tally, window_hash); }

void tumbling_doubles(const Setup& setup) {
  add_up(totals_by_name(setup, 0.01), setup.tally, [](const auto& row) {
    const auto [count, sum] = row.value;
    return row_hash(fnv1a(row.key), row.window.start.time_since_epoch().count(),
                    row.window.end.time_since_epoch().count(), count, std::llround(sum * 100));
  });
}

void tumbling_steps(const Setup& setup) {
  const auto flip_side = [](Event event) {
    event.side ^= 1;
    return event;
  };
  const auto totals = setup.job.read(events<10'000>(setup.events), event_time())
                          .map(flip_side)
                          .filter([](const Event& event) { return event.side <= 1; })
                          .map(flip_side)
                          .key_by(&Event::key)
                          .window(weir::tumbling(5s))
                          .aggregate(weir::all_of(weir::count(), weir::sum(&Event::value)));
  add_up(totals, setup.tally, window_hash);
}

void tumbling_own(const Setup& setup) {
  const auto totals = setup.job.read(events<10'000>(setup.events), event_time())
                          .key_by(&Event::key)
                          .window(weir::tumbling(5s))
                          .aggregate(CountAndSum{});
  add_up(totals, setup.tally, window_hash);
}

void growth(const Setup& setup) { count_and_sum(setup, weir::sliding(setup.shape.size, setup.shape.slide)); }
void growth_session(const Setup& setup) { count_and_sum(setup, weir::session(setup.shape.size)); }

}  // namespace bench
