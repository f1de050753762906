#include "support.hpp"

namespace {

/// A live source whose splits a test fills by hand.
struct Topic {
  struct Partition {
    std::vector<Event> events;
    /// It has a backlog that cannot be fetched yet.
    bool stalled = false;
    bool closed = false;
    std::size_t read = 0;
  };

  void add(const std::string& name, std::initializer_list<weir::Duration> times) {
    auto& partition = partitions[name];
    for (const auto time : times) partition.events.push_back({"a", 1, time.count()});
  }

  std::map<std::string, Partition> partitions;
};

class TopicSource final : public weir::Source<Event> {
public:
  explicit TopicSource(Topic& topic) : topic_{topic} {}

  Traits traits() const override { return {.blocking = false}; }

  std::vector<std::string> splits(const weir::SplitRequest&) override {
    Lines names;
    for (const auto& [name, partition] : topic_.partitions) names.push_back(name);
    return names;
  }

  std::unique_ptr<weir::SplitReader<Event>> open(const std::string& split, const std::string& position) override {
    auto& partition = topic_.partitions.at(split);
    partition.read = position.empty() ? 0 : std::stoul(position);
    return std::make_unique<Reader>(partition);
  }

private:
  struct Reader final : weir::SplitReader<Event> {
    explicit Reader(Topic::Partition& from) : partition{from} {}

    weir::ReadStatus read(weir::SourceOutput<Event>& out) override {
      if (partition.stalled) return weir::ReadStatus::more;
      for (auto left = out.limit(); left > 0 && partition.read < partition.events.size(); --left)
        out.emit(partition.events[partition.read++]);
      if (partition.read < partition.events.size()) return weir::ReadStatus::more;
      return partition.closed ? weir::ReadStatus::end : weir::ReadStatus::caught_up;
    }
    std::string position() const override { return std::to_string(partition.read); }

    Topic::Partition& partition;
  };

  Topic& topic_;
};

const auto by_time = weir::event_time(&Event::time);

auto counts_of(const weir::Stream<Event>& events) {
  return events.key_by(&Event::key).window(weir::tumbling(10s)).aggregate(weir::count());
}

std::vector<Int> watermarks(const weir::TestOutput<Event>& output) {
  std::vector<Int> marks;
  for (const auto mark : output.watermarks()) marks.push_back(millis(mark));
  return marks;
}

/// Moves on markers, and on each period to the last marker plus the periods so far.
struct Markers {
  Int last = 0;

  std::optional<weir::Timestamp> on_record(const Event& event, weir::Timestamp time) {
    if (event.key != "marker") return std::nullopt;
    last = event.time;
    return time;
  }
  std::optional<weir::Timestamp> on_period(weir::Timestamp) { return at(weir::Duration{++last}); }
};
WEIR_RECORD(Markers, last);

}  // namespace

TEST_CASE("pitfall 1: a silent partition holds windows open, until it counts as idle") {
  for (const std::uint32_t parallelism : {1, 2}) {
    for (const bool idleness : {false, true}) {
      Topic topic;
      topic.add("0", {1s, 11s, 21s});
      topic.add("1", {});
      weir::Harness harness{{.parallelism = parallelism}};
      const auto output = harness.output(
          counts_of(harness.job().read(TopicSource{topic}, idleness ? by_time.idle_after(5s) : by_time)));
      harness.advance_clock(4s);
      CHECK(output.take().empty());
      harness.advance_clock(2s);
      CHECK(take_text(output) == (idleness ? Lines{"a [0,10000) 1", "a [10000,20000) 1"} : Lines{}));

      topic.add("1", {35s});
      harness.advance_clock(1s);
      CHECK(take_text(output).size() == (idleness ? 1 : 2));
    }
  }
}

TEST_CASE("pitfall 2: a partition with a backlog is never idle, nor passed over") {
  for (const std::uint32_t parallelism : {1, 2}) {
    Topic topic;
    topic.add("0", {1s, 100s});
    topic.add("1", {2s, 3s});
    topic.partitions["1"].stalled = true;
    weir::Harness harness{{.parallelism = parallelism}};
    const auto output = harness.output(counts_of(harness.job().read(TopicSource{topic}, by_time.idle_after(1s))));
    harness.advance_clock(10s);
    CHECK(output.take().empty());
    topic.partitions["1"].stalled = false;
    harness.advance_clock(10s);
    CHECK(take_text(output) == Lines{"a [0,10000) 3"});
  }
}

TEST_CASE("pitfall 3: the last window fires when the input ends, or when time is told to go on") {
  Topic topic;
  topic.add("0", {1s, 2s});
  weir::Harness harness;
  const auto output = harness.output(counts_of(harness.job().read(TopicSource{topic}, by_time.advance_after(3s))));
  harness.advance_clock(7s);
  CHECK(output.take().empty());
  SUBCASE("time goes on") { harness.advance_clock(2s); }
  SUBCASE("the input ends") {
    topic.partitions["0"].closed = true;
    harness.advance_clock(100ms);
  }
  CHECK(take_text(output) == Lines{"a [0,10000) 2"});
}

TEST_CASE("a finished source beside an idle one does not close every window") {
  Topic finished;
  Topic live;
  finished.add("0", {1s});
  finished.partitions["0"].closed = true;
  live.add("0", {});
  weir::Harness harness;
  const auto read = [&](Topic& topic) { return harness.job().read(TopicSource{topic}, by_time.idle_after(1s)); };
  const auto output = harness.output(counts_of(read(finished).union_with(read(live))));
  harness.advance_clock(5s);
  live.add("0", {2s, 12s});
  harness.advance_clock(100ms);
  CHECK(take_text(output) == Lines{"a [0,10000) 2"});
}

TEST_CASE("pitfall 4: a record from the far future is named, or set aside") {
  for (const bool guarded : {false, true}) {
    Topic topic;
    topic.add("0", {10s, 100 * 365 * 24h, 11s, 12s});
    weir::Harness harness;
    const auto events = harness.job().read(TopicSource{topic}, guarded ? by_time.max_future(24h) : by_time);
    const auto rejected = harness.output(events.rejected());
    harness.output(counts_of(events));
    const auto metrics = harness.metrics();
    CHECK(metrics.records().late == (guarded ? 0 : 2));
    const auto& findings = metrics.at("source").actors[0].findings;
    REQUIRE(findings.size() + rejected.observed().size() == 1);
    CHECK((guarded ? rejected.take()[0].where : findings[0].summary).c_str() ==
          doctest::Contains("record 2 of split 0"));
  }
}

TEST_CASE("pitfall 14: a source that runs ahead pauses for one with a backlog") {
  Topic fast;
  Topic slow;
  for (Int time = 0; time < 400'000; ++time) fast.add("0", {weir::Duration{time}});
  slow.add("0", {1ms});
  slow.partitions["0"].stalled = true;
  weir::Harness harness;
  const auto compose = [&](const auto& time) {
    harness.output(counts_of(
        harness.job().read(TopicSource{fast}, time).union_with(harness.job().read(TopicSource{slow}, by_time))));
  };
  SUBCASE("by default, after so many records") {
    compose(by_time);
    harness.advance_clock(1s);
    CHECK(fast.partitions["0"].read < 250'000);
    slow.partitions["0"].stalled = false;
    harness.advance_clock(1s);
  }
  SUBCASE("by a bound in event time") {
    compose(by_time.max_drift(10s));
    slow.partitions["0"].stalled = false;
    harness.advance_clock(1s);
    CHECK(fast.partitions["0"].read > 10'000);
    CHECK(fast.partitions["0"].read < 20'000);
    slow.add("0", {400s});
    harness.advance_clock(1s);
  }
  CHECK(fast.partitions["0"].read == 400'000);
}

TEST_CASE("periodic watermarks move by count or by the clock") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto by_count = harness.output(input.assign_time(by_time.every_records(2)));
    const auto by_clock = harness.output(input.assign_time(by_time.disorder(5ms).every(200ms)));
    const auto never = harness.output(input.assign_time(by_time.no_watermarks()));
    for (const Int time : {10, 20, 30, 25, 50}) input.push({"a", 0, time});
    CHECK(watermarks(by_count) == std::vector<Int>{19, 29});
    harness.advance_clock(199ms);
    CHECK(watermarks(by_clock).empty());
    harness.advance_clock(1ms);
    CHECK(watermarks(by_clock) == std::vector<Int>{44});
    CHECK(watermarks(never).empty());
    CHECK(never.observed().back().time == at(50ms));
  });
}

TEST_CASE("a custom generator is asked on each record and period, and keeps its state") {
  for_each_mode([](weir::Harness& harness) {
    const auto input = harness.input<Event>();
    const auto output = harness.output(input.assign_time(by_time.watermarks(Markers{}).every(1s)));
    input.push({"a", 0, 900});
    input.push({"marker", 0, 100});
    harness.advance_clock(2s);
    CHECK(watermarks(output) == std::vector<Int>{100, 101, 102});
  });
}

TEST_CASE("an adaptive bound follows a quantile of the disorder, between its floor and cap") {
  const auto bound_after = [](Int disorder) {
    weir::Harness harness;
    const auto input = harness.input<Event>();
    const auto output =
        harness.output(input.assign_time(by_time.adaptive_disorder({.quantile = 0.9, .floor = 20ms, .cap = 500ms})));
    harness.together([&] {
      // Every fifth record lags by the disorder, and every hundredth by far more.
      for (Int i = 1; i <= 1001; ++i) input.push({"a", 0, i - (i % 100 == 0 ? 9000 : i % 5 == 0 ? disorder : 0)});
    });
    return 1000 - watermarks(output).back();
  };
  CHECK(bound_after(3) == 20);
  CHECK(bound_after(100) >= 99);
  CHECK(bound_after(100) <= 112);
  CHECK(bound_after(800) == 500);
}

TEST_CASE("ingestion time stamps records with the clock, and fires windows while all is quiet") {
  Topic topic;
  topic.add("0", {999s});
  weir::Harness harness;
  harness.set_clock(25s);
  const auto output = harness.output(counts_of(harness.job().read(TopicSource{topic}, weir::ingestion_time())));
  harness.run();
  harness.set_clock(29s);
  CHECK(output.take().empty());
  harness.set_clock(31s);
  CHECK(take_text(output) == Lines{"a [20000,30000) 1"});
}

TEST_CASE("an event-time operator on a stream without timestamps is refused") {
  weir::Job job{"untimed"};
  CHECK_FAILS_WITH((void)counts_of(job.read(weir::records<Event>({}))), "has no timestamps");
}
