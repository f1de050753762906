#include "simulation.hpp"
#include "temporary_folder.hpp"

namespace repeatable_test {

using Keyed = weir::KeyedContext<std::string, Event>;

Event event_at(std::uint64_t number) {
  return {"k" + std::to_string(number % 5), static_cast<Int>(number), static_cast<Int>(number)};
}
auto by_time() { return weir::event_time(&Event::time); }
weir::Stream<Event> some_events(weir::Job& job) { return job.read(weir::generate(100, event_at), by_time()); }
void ignore(const auto& stream) {
  stream.for_each([](const auto&) {});
}

weir::JobMetrics run_to_end(const weir::Job& job, weir::Options options = {.repeatable = true}) {
  const auto running = weir::start(job, std::move(options));
  running.wait();
  return running.metrics();
}

TEST_CASE("a repeatable job sorts only for the operators that need it") {
  weir::Job job{"needs"};
  const auto sums = [&](const char* name) {
    return keyed(some_events(job)).window(weir::tumbling(10ms)).aggregate(weir::sum(&Event::value)).name(name);
  };
  ignore(some_events(job).filter([](const Event&) { return true; }).name("filter"));
  ignore(sums("sums"));
  ignore(keyed(some_events(job)).deduplicate(3ms));
  sums("sums in order").for_each([](const auto&) {}).name("one sink").parallelism(1);
  const auto metrics = run_to_end(job);
  CHECK(metrics.at("filter").sorts.empty());
  CHECK(metrics.at("sums").sorts == "behind");
  for (const char* name : {"deduplicate", "sums in order", "one sink"}) CHECK(metrics.at(name).sorts == "all");
  for (const auto& op : run_to_end(job, {}).operators) CHECK(op.sorts.empty());
}

TEST_CASE("windows that close together come in the order of their keys") {
  for (const std::uint32_t parallelism : {1, 3}) {
    weir::Job job{"order"};
    std::vector<Int> keys;
    job.read(weir::generate(200, event_at), by_time())
        .key_by([](const Event& event) { return 100 - event.value; })
        .window(weir::tumbling(1s))
        .aggregate(weir::count())
        .for_each([&](const auto& result) { keys.push_back(result.key); })
        .parallelism(1);
    run_to_end(job, {.parallelism = parallelism, .batch_size = 7 * parallelism, .repeatable = true});
    CHECK(keys.size() == 200);
    CHECK(std::ranges::is_sorted(keys));
  }
}

TEST_CASE("a job that depends on the clock cannot be repeatable, and is told where") {
  const auto refusal_of = [](const std::function<void(weir::Job&)>& compose) -> std::string {
    weir::Job job{"clock"};
    compose(job);
    try {
      run_to_end(job);
    } catch (const weir::Error& error) {
      CHECK_NOTHROW(run_to_end(job, {}));
      return error.what();
    }
    return {};
  };
  const auto process = [](auto function) {
    return [=](weir::Job& job) { ignore(keyed(some_events(job)).process<Event>(function).name("culprit")); };
  };
  const auto read = [](auto time) {
    return [=](weir::Job& job) { ignore(job.read(weir::generate(9, event_at), time).name("culprit")); };
  };
  const auto unordered = [](weir::Job& job) {
    const auto echo = [](const Event& event, const weir::Reply<Event>& reply) { reply.succeed(event); };
    ignore(some_events(job).async_map<Event>(echo, {.ordered = false}).name("culprit"));
  };
  const auto with_ttl = [](weir::Job& job) {
    ignore(
        keyed(some_events(job)).aggregate(weir::count(), weir::Ttl{1h, weir::TimeDomain::processing}).name("culprit"));
  };
  const auto reads_now = process([](const Event& event, Keyed& context) {
    context.emit({event.key, millis(context.now())});
  });
  for (const std::string& refusal :
       {refusal_of(read(by_time().idle_after(1s))), refusal_of(read(by_time().every(1s))),
        refusal_of(read(weir::ingestion_time())), refusal_of(unordered), refusal_of(with_ttl), refusal_of(reads_now)}) {
    CAPTURE(refusal);
    CHECK(refusal.find("\"culprit\"") != std::string::npos);
    CHECK(refusal.find("cannot be --repeatable") != std::string::npos);
  }
}

/// Split "a" has no record until `opened`. The others have `count` each.
class OneSilentSplit final : public weir::Source<Event> {
public:
  OneSilentSplit(const std::atomic<bool>& opened, Int count) : opened_{&opened}, count_{count} {}

  Traits traits() const override { return {.blocking = false}; }
  Lines splits(const weir::SplitRequest&) override { return {"a", "b", "c"}; }
  std::unique_ptr<weir::SplitReader<Event>> open(const std::string& split, const std::string& position) override {
    return std::make_unique<Reader>(*opened_, split == "a" ? 0 : count_, position.empty() ? 0 : std::stol(position));
  }

private:
  struct Reader final : weir::SplitReader<Event> {
    Reader(const std::atomic<bool>& is_open, Int all, Int first) : opened{is_open}, count{all}, next{first} {}

    weir::ReadStatus read(weir::SourceOutput<Event>& out) override {
      if (count == 0 && !opened) return weir::ReadStatus::caught_up;
      for (std::size_t i = 0; i < out.limit() && next < count; ++i) out.emit(event_at(next++));
      return next == count ? weir::ReadStatus::end : weir::ReadStatus::more;
    }
    std::string position() const override { return std::to_string(next); }

    const std::atomic<bool>& opened;
    Int count;
    Int next;
  };

  const std::atomic<bool>* opened_;
  Int count_;
};

struct CountingJob {
  explicit CountingJob(Int records_in_a_split) {
    keyed(job.read(OneSilentSplit{opened, records_in_a_split}, by_time()))
        .aggregate(weir::count())
        .name("count")
        .for_each([this](const auto&) { ++written; });
  }

  std::atomic<bool> opened = false;
  std::atomic<Int> written = 0;
  weir::Job job{"silent split"};
};

TEST_CASE("splits that are far ahead stop, and the diagnosis names the one that they wait for") {
  for (const std::uint32_t parallelism : {1, 3}) {
    CountingJob counting{150'000};
    const auto running = weir::start(counting.job, {.parallelism = parallelism, .repeatable = true});
    std::string summary;
    wait_until([&] {
      for (const auto& finding : running.diagnosis().findings)
        summary = finding.kind == "split_awaited" ? finding.summary : summary;
      return !summary.empty();
    });
    CHECK(summary == "The other splits wait for split \"a\" of \"source\".");
    CHECK(running.metrics().records().in <= (parallelism == 1 ? 70'000 : 140'000));
    CHECK(counting.written == 0);
    counting.opened = true;
    running.wait();
    CHECK(counting.written == 300'000);
  }
}

TEST_CASE("records that wait for their turn are not lost when the flag is dropped") {
  const TemporaryFolder folder;
  CountingJob counting{500};
  {
    const auto running =
        weir::start(counting.job, {.parallelism = 2, .checkpoint_dir = folder.path, .repeatable = true});
    wait_until([&] { return running.metrics().records().in == 1000; });
    running.stop();
    running.wait();
  }
  CHECK(counting.written == 0);
  counting.opened = true;
  run_to_end(counting.job, {.parallelism = 3, .checkpoint_dir = folder.path});
  CHECK(counting.written == 1000);
}

TEST_CASE("a program's own --repeatable wins") {
  std::string own;
  const auto build = [] {
    weir::Job job{"own flag"};
    ignore(job.read(weir::generate(9, event_at), weir::ingestion_time()));
    return job;
  };
  const std::array argv{"program", "--repeatable=twice"};
  CHECK(weir::CommandLine{"program", ""}.option("--repeatable", &own, "Its own").run(argv.size(), argv.data(), build) ==
        0);
  CHECK(own == "twice");
}

struct AddPrice {
  std::map<std::string, Int>* prices = nullptr;

  void open(weir::Setup& setup) { prices = &setup.broadcast_state<std::map<std::string, Int>>("prices"); }
  void on_left(const Event& order, weir::Context<Event>& context) const {
    context.emit({order.key, prices->contains(order.key) ? prices->at(order.key) : -1, order.time});
  }
  void on_right(const Event& price, weir::Context<Event>&) const { (*prices)[price.key] = price.value; }
};

TEST_CASE("simulation: a table that is read first is whole before its stream starts") {
  for_each_seed(30, [](Random& random) {
    Simulation simulation{random, {.savepoints = true, .cluster = random.one_in(3), .repeatable = random.one_in(2)}};
    std::vector<Event> price_list(40);
    std::ranges::generate(price_list, [number = 0]() mutable { return event_at(number++); });
    weir::Job job{"prices"};
    const auto orders = job.read(weir::generate(60, event_at), by_time());
    const auto prices = job.read(weir::records(price_list), by_time()).read_first();
    keyed(orders).connect(prices).process<Event>(AddPrice{}).write(weir::directory("/out"));
    simulation.run_through_faults(job, [] {});
    Lines expected;
    for (Int order = 0; order < 60; ++order)
      expected.push_back(weir::to_json(Event{event_at(order).key, 35 + order % 5, order}));
    REQUIRE(simulation.committed("/out") == sorted(expected));
  });
}

TEST_CASE("simulation: a history and its live source give each record once, and none late") {
  for_each_seed(30, [](Random& random) {
    Simulation simulation{random, {.savepoints = true, .cluster = random.one_in(3), .repeatable = random.one_in(2)}};
    const auto all = random_events(random, 120, 8);
    const weir::Timestamp seam = at(weir::Duration{all[60].time});
    const auto history = weir::records(std::vector(all.begin(), all.begin() + 100));
    const auto live = weir::records(std::vector(all.begin() + 20, all.end()));

    weir::Job job{"seam"};
    const auto events = job.read_history_then_live(history, live, seam, by_time().disorder(8ms)).name("events");
    events.write(weir::directory("/events"));
    ignore(keyed(events).window(weir::tumbling(5ms)).aggregate(weir::count()));
    simulation.run_through_faults(job, [] {});

    Lines expected;
    for (const Event& event : all) expected.push_back(weir::to_json(event));
    REQUIRE(simulation.committed("/events") == sorted(expected));
    CHECK(simulation.metrics().records().late == 0);
    CHECK(simulation.metrics().records().filtered == 80);
    CHECK(simulation.metrics().at("events: live").records().in == 100);
  });
}

}  // namespace repeatable_test
