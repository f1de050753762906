// A job with every form that keyed state has on disk: plain entries, long keys, pages and logs of partials. It made
// tests/fixtures/format-2, so its operators and types must stay as they are.
#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace spilled_state {

struct Event {
  std::int64_t number = 0;
  std::int64_t key = 0;
  weir::Timestamp time;
};
WEIR_RECORD(Event, number, key, time);

constexpr std::int64_t events = 4'000;

/// Times are shuffled, so pages are written in the middle of their lists too.
Event event_at(std::uint64_t index) {
  const auto number = static_cast<std::int64_t>(index);
  return {number, number % 1'500, weir::Timestamp{1s * (number * 1'237 % events)}};
}

using Numbers = weir::Stream<std::int64_t>;

/// Keeps a list, a map and a timer for each of a key's events.
struct Collections {
  using Context = weir::KeyedContext<std::int64_t, std::int64_t>;
  weir::ListState<std::int64_t> arrivals;
  weir::MapState<weir::Timestamp, std::int64_t> by_time;

  void open(weir::KeyedSetup<std::int64_t>& setup) {
    arrivals = setup.list_state<std::int64_t>("arrivals");
    by_time = setup.map_state<weir::Timestamp, std::int64_t>("by time", weir::Ttl{48h, weir::TimeDomain::event});
  }

  void on_record(const Event& event, Context& context) const {
    arrivals.add(context, event.number);
    by_time.set(context, event.time, event.number);
    context.set_timer(event.time);
  }

  void on_timer(weir::Timer timer, Context& context) const {
    context.emit(*by_time.get(context, timer.time));
    by_time.erase(context, timer.time);
    if (by_time.first(context)) return;
    std::int64_t place = 0;
    arrivals.for_each(context, [&](std::int64_t number) { context.emit(++place * number); });
  }
};

/// Emits how many results a branch had, and the sum of their squares.
void summarise(const std::string& name, const Numbers& results) {
  const auto square = [](std::int64_t number) { return (number % 1'000'003) * (number % 1'000'003); };
  results.map(square)
      .key_by([name](std::int64_t) { return name; })
      .window(weir::tumbling(24h * 365))
      .aggregate(weir::all_of(weir::count(), weir::sum()))
      .name(name + " summary")
      .map([](const auto& result) {
        return std::pair{result.key, result.value};
      })
      .write(weir::print());
}

void add_windows(const std::string& name, const auto& windows) {
  const auto value = [](const auto& result) { return result.value; };
  summarise(name, windows.aggregate(weir::sum(&Event::number)).name(name).map(value));
}

void compose(weir::Job& job) {
  const auto all = job.read(weir::generate(events, event_at), weir::event_time(&Event::time).disorder(24h))
                       .parallelism(1)
                       .name("events");
  const auto many_keys = all.key_by(&Event::key);
  const auto three_keys = all.key_by([](const Event& event) { return event.key % 3; });
  const auto long_keys = all.key_by([](const Event& event) { return std::string(600 + event.key % 40, 'k'); });
  add_windows("slices", many_keys.window(weir::sliding(2h, 1h)));
  add_windows("sessions", many_keys.window(weir::session(10min)));
  add_windows("many sessions", three_keys.window(weir::session(2s)));
  add_windows("many panes", three_keys.window(weir::tumbling(10s)).trigger(weir::continuously(5s)));
  summarise("long keys", long_keys.aggregate(weir::sum(&Event::number)).name("long keys").map([](const auto& total) {
    return total.value;
  }));
  summarise("collections", three_keys.process<std::int64_t>(Collections{}).name("collections"));
  const auto difference = [](const Event& left, const Event& right) { return left.number - right.number; };
  summarise("join", three_keys.interval_join(three_keys, weir::between(1s, 4s), difference).name("join"));
}

}  // namespace spilled_state

int main(int argc, char** argv) {
  weir::Job job{"spilled_state"};
  spilled_state::compose(job);
  return weir::run(job, argc, argv);
}
