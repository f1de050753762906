#include <ranges>

#include "support.hpp"

namespace {

using Context = weir::KeyedContext<std::string, std::string>;
constexpr weir::SideOutput<Int> large_values{"large"};

/// Stores each value above zero in every kind of state, and shows them all for a zero.
struct AllStates {
  std::optional<weir::Ttl> ttl;
  weir::ValueState<Int> last{};
  weir::ListState<Int> list{};
  weir::MapState<Int, Int> map{};
  weir::AggregatingState<Int, Int> total{};

  void open(weir::KeyedSetup<std::string>& setup) {
    last = setup.value_state<Int>("last", ttl);
    list = setup.list_state<Int>("list", ttl);
    map = setup.map_state<Int, Int>("map", ttl);
    total = setup.aggregating_state<Int>("total", weir::sum(), ttl);
  }

  void on_record(const Event& event, Context& context) const {
    if (event.value > 0) {
      last.set(context, event.value);
      list.add(context, event.value);
      map.set(context, event.value, -event.value);
      total.add(context, event.value);
      return;
    }
    map.erase(context, -event.value);
    std::vector<Int> mapped;
    map.for_each(context, [&](Int, Int value) { mapped.push_back(value); });
    const Int* value = last.get(context);
    context.emit(weir::to_json(std::tuple{value != nullptr ? std::optional{*value} : std::nullopt, list.get(context),
                                          mapped, total.get(context)}));
  }
};

struct Reminder {
  std::uint64_t* reminders = nullptr;

  void open(weir::KeyedSetup<std::string>& setup) { reminders = &setup.counter("reminders"); }
  static void on_record(const Event& event, Context& context) {
    if (event.value > 100) context.emit(large_values, event.value);
    else context.set_timer(context.now() + weir::Duration{event.value}, weir::TimeDomain::processing);
  }
  void on_timer(weir::Timer timer, Context& context) const {
    ++*reminders;
    context.emit(context.key() + '@' + std::to_string(millis(timer.time)));
  }
};

struct OverLimit {
  Int* limit = nullptr;

  void open(weir::KeyedSetup<std::string>& setup) { limit = &setup.broadcast_state<Int>("limit"); }
  void on_left(const Event& event, Context& context) const {
    if (event.value > *limit) context.emit(event.key);
  }
  void on_right(Int new_limit, weir::Context<std::string>&) const { *limit = new_limit; }
};

/// Holds records in the instance until the watermark next rises.
struct Buffer {
  std::vector<Event>* held = nullptr;

  void open(weir::Setup& setup) { held = &setup.operator_state<Event>("held"); }
  void on_record(const Event& event, weir::Context<std::string>&) const { held->push_back(event); }
  void on_watermark(weir::Context<std::string>& context) const {
    for (const auto& event : std::exchange(*held, {})) context.emit(event.key);
  }
};

/// A server that answers when the test says so.
struct Server {
  auto lookups(const weir::Stream<Event>& events, weir::AsyncOptions options) {
    return events.async_map<std::string>(
        [this](const Event& event, const weir::Reply<std::string>& reply) {
          open.insert_or_assign(event.key, reply);
          ++requests;
        },
        options);
  }
  void answer(weir::Harness& harness, const std::string& key) {
    open.at(key).succeed(key + '!');
    harness.run();
  }

  std::map<std::string, weir::Reply<std::string>> open;
  int requests = 0;
};

}  // namespace

TEST_CASE("keyed state of every kind is per key, and follows its key through a rescale") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output = harness.output(keyed(input).process<std::string>(AllStates{}));
    for (const auto& event : std::vector<Event>{{"a", 1}, {"b", 5}, {"a", 2}}) input.push(event);
    harness.crash_and_restore(5);
    for (const auto& event : std::vector<Event>{{"a", -1}, {"b", 0}, {"c", 0}}) input.push(event);
    CHECK(output.take() == Lines{"[2,[1,2],[-2],3]", "[5,[5],[-5],5]", "[null,[],[],null]"});
  });
}

TEST_CASE("expired state is gone from reads at once, and then from memory") {
  for (const auto domain : {weir::TimeDomain::event, weir::TimeDomain::processing}) {
    for_each_mode([&](weir::Harness& harness) {
      const auto input = harness.input<Event>();
      const auto output = harness.output(keyed(input).process<std::string>(AllStates{weir::Ttl{10s, domain}}));
      const auto push_at = [&](weir::Duration time, Int value) {
        if (domain == weir::TimeDomain::event) input.watermark(time);
        else harness.set_clock(time);
        input.push({"a", value}, time);
      };
      push_at(0s, 1);
      push_at(5s, 2);
      push_at(9999ms, 0);
      push_at(10s, 0);
      push_at(15s, 0);
      CHECK(output.take() == Lines{"[2,[1,2],[-1,-2],3]", "[2,[2],[-2],3]", "[null,[],[],null]"});
      harness.crash_and_restore();
      input.push({"a", 0}, 15s);
      CHECK(harness.metrics().at("process").actors[0].state_memory_bytes == 0);
    });
  }
}

TEST_CASE("processing-time timers fire in order, and side outputs are typed") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto reminders = keyed(input).process<std::string>(Reminder{});
    const auto output = harness.output(reminders);
    const auto large = harness.output(reminders.side(large_values));
    for (const auto& event : std::vector<Event>{{"a", 30}, {"b", 10}, {"a", 30}, {"a", 500}}) input.push(event);
    harness.advance_clock(29ms);
    CHECK(output.take() == Lines{"b@10"});
    harness.advance_clock(1s);
    CHECK(output.take() == Lines{"a@30"});
    CHECK(large.take() == std::vector<Int>{500});
    CHECK(harness.metrics().at("process").actors[0].counters.at("reminders") == 2);
  });
}

TEST_CASE("a side output that nothing reads fails the job") {
  weir::Harness harness;
  const auto input = harness.input<Event>();
  harness.output(keyed(input).process<std::string>(Reminder{}));
  CHECK_FAILS_WITH(input.push({"a", 500}), "\"large\", which nothing reads");
}

TEST_CASE("broadcast state reaches every instance, new ones too") {
  for_each_mode([](weir::Harness& harness) {
    const auto events = harness.input<Event>();
    const auto limits = harness.input<Int>();
    const auto output = harness.output(keyed(events).connect(limits).process<std::string>(OverLimit{}));
    harness.crash_and_restore(2);
    limits.push(3);
    harness.crash_and_restore(6);
    for (Int value = 1; value <= 6; ++value) events.push({std::to_string(value), value});
    CHECK(output.take() == Lines{"4", "5", "6"});
  });
}

TEST_CASE("operator state is dealt out on a rescale, with nothing lost or repeated") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output = harness.output(input.rebalance().process<std::string>(Buffer{}));
    Lines keys;
    for (const std::uint32_t parallelism : {3, 2, 5}) {
      harness.crash_and_restore(parallelism);
      for (int i = 0; i < 3; ++i) input.push({keys.emplace_back(std::to_string(keys.size()))});
    }
    input.watermark(1s);
    CHECK(sorted(output.take()) == keys);
  });
}

TEST_CASE("running aggregates and deduplication") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output = harness.output(keyed(keyed(input).deduplicate(10s)).aggregate(weir::sum(&Event::value)));
    input.push({"a", 1}, 0s);
    input.push({"a", 100}, 9s);
    input.push({"b", 2}, 9s);
    input.push({"a", 4}, 10s);
    CHECK(weir::to_json(output.take()) == R"([{"key":"a","value":1},{"key":"b","value":2},{"key":"a","value":5}])");
    CHECK(harness.metrics().records().filtered == 1);
    CHECK_FAILS_WITH(input.push({"a", INT64_MAX}, 1h), "does not fit in 64 bits");
  });
}

TEST_CASE("map, filter and a lazy flat_map keep timestamps") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output =
        harness.output(input.map(&Event::value).filter([](Int value) { return value != 1; }).flat_map([](Int count) {
          return std::views::iota(Int{0}, count);
        }));
    for (const Int value : {2, 1, 0, 3}) input.push({"a", value}, weir::Duration{value});
    CHECK(output.take() == std::vector<Int>{0, 1, 0, 1, 2});
    CHECK(output.observed().back().time == at(3ms));
    CHECK(harness.metrics().records().filtered == 2);
  });
}

TEST_CASE("async results keep their order or not, and no watermark overtakes a request") {
  for (const bool ordered : {true, false}) {
    for_each_mode([&](weir::Harness& harness) {
      Server server;
      const auto input = harness.input<Event>();
      const auto output = harness.output(server.lookups(input, {.ordered = ordered}));
      input.push({"a"}, 1s);
      input.push({"b"}, 2s);
      input.watermark(2s);
      input.push({"c"}, 3s);
      harness.crash_and_restore();
      server.answer(harness, "c");
      server.answer(harness, "b");
      CHECK(output.take() == (ordered ? Lines{} : Lines{"b!"}));
      CHECK(output.watermarks().empty());
      harness.finish();
      server.answer(harness, "a");
      CHECK(output.take() == (ordered ? Lines{"a!", "b!", "c!"} : Lines{"a!", "c!"}));
      CHECK(output.observed().back().watermark == at(2s));
    });
  }
}

TEST_CASE("async requests respect the capacity, time out, and are retried") {
  weir::Harness harness;
  Server server;
  const auto input = harness.input<Event>();
  const auto output =
      harness.output(server.lookups(input, {.capacity = 1, .timeout = 1s, .retries = 1, .retry_delay = 100ms}));
  input.push({"a"});
  input.push({"b"});
  CHECK(server.requests == 1);
  const auto stale = server.open.at("a");
  harness.advance_clock(1100ms);
  CHECK(server.requests == 2);
  stale.succeed("too late");
  server.answer(harness, "a");
  CHECK(output.take() == Lines{"a!"});
  server.open.at("b").fail("refused");
  CHECK_FAILS_WITH(harness.advance_clock(2s), "failed 2 time(s), last with: no reply within 1s");
}
