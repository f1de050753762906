#include "operators/src/slice_progress.hpp"
#include "simulation.hpp"
#include "window_model.hpp"

using Totals = weir::WindowResult<std::string, std::tuple<Int, Int>>;

weir::Job window_job(const WindowModel& model, const std::vector<Event>& events, Path path, const std::string& folder) {
  using weir::Duration;
  weir::Job job{"windows"};
  const auto keyed = job.read(weir::records(events), weir::event_time(&Event::time).disorder(Duration{model.disorder}))
                         .key_by(&Event::key);
  const auto totals = weir::all_of(weir::count(), weir::sum(&Event::value));
  const auto in = [&](auto kind) { return keyed.window(kind).allow_lateness(Duration{model.lateness}); };
  const auto over = [&](auto kind) {
    return path == Path::general ? in(kind).trigger(weir::at_end()).aggregate(totals) : in(kind).aggregate(totals);
  };
  const auto sliding = weir::sliding(Duration{model.size}, Duration{model.slide}).offset(Duration{model.offset});
  const auto results = model.kind == WindowModel::Kind::session ? over(weir::session(Duration{model.size}))
                       : path == Path::two_stages               ? in(sliding).aggregate_in_two_stages(totals)
                       : model.kind == WindowModel::Kind::sliding
                           ? over(sliding)
                           : over(weir::tumbling(Duration{model.size}).offset(Duration{model.offset}));
  results.map([](const Totals& result) { return text_of(result); }).write(weir::directory(folder + "/results"));
  results.late().write(weir::directory(folder + "/late"));
  return job;
}

TEST_CASE("every window operator equals the naive model, and so the others, under any interleaving") {
  for_each_seed(150, [](Random& random) {
    const auto model = WindowModel::draw(random, static_cast<WindowModel::Kind>(random.between(0, 2)));
    const auto events = random_events(random, random.between(0, 120), 40);
    const auto expected = model.run(events);
    for (const auto path : {Path::fast, Path::general, Path::two_stages}) {
      CAPTURE(path);
      Simulation simulation{random};
      simulation.run(window_job(model, events, path));
      REQUIRE(simulation.committed("/results") == expected.results);
      REQUIRE(simulation.committed("/late") == expected.late);
      CHECK(simulation.metrics().records().in == events.size());
      CHECK(simulation.metrics().records().late == expected.late.size());
    }
  });
}

namespace {

struct CountingMerges {
  using Accumulator = Int;
  Int* operations;

  void add(Int& count, const Event&) const { merge(count, 1); }
  void merge(Int& count, Int other) const {
    count += other;
    ++*operations;
  }
  static Int result(Int count) { return count; }
};

}  // namespace

TEST_CASE("pitfall 15: a long window with a short slide costs a constant per record and per result") {
  weir::Harness harness;
  Int operations = 0;
  const auto input = harness.input<Event>();
  const auto output =
      harness.output(input.key_by(&Event::key).window(weir::sliding(24h, 1min)).aggregate(CountingMerges{&operations}));
  constexpr Int minutes = 3000;
  harness.together([&] {
    for (Int minute = 0; minute < minutes; ++minute) input.push({"a"}, minute * 1min);
  });
  harness.finish();
  const auto results = output.take();
  REQUIRE(results.size() == minutes + 1439);
  CHECK(results[2000].value == 1440);
  CHECK(operations <= 3 * minutes + std::ssize(results));

  CHECK_FAILS_WITH((void)input.key_by(&Event::key).window(weir::sliding(24h, 1ms)).aggregate(CountingMerges{}),
                   "86400000 windows");
}

TEST_CASE("pitfall 11: a restored window still rejects late records") {
  for (const std::uint32_t parallelism : {1, 7}) {
    weir::Harness harness{{.parallelism = 2}};
    const auto input = harness.input<Event>();
    Int operations = 0;
    const auto counts =
        input.key_by(&Event::key).window(weir::sliding(10s, 10s)).aggregate(CountingMerges{&operations});
    const auto output = harness.output(counts);
    const auto late = harness.output(counts.late());
    input.push({"a"}, 1s);
    input.watermark(11s);
    harness.crash_and_restore(parallelism);
    input.push({"a"}, 2s);
    harness.finish();
    CHECK(take_text(output) == Lines{"a [0,10000) 1"});
    CHECK(late.take().size() == 1);
  }
}

TEST_CASE("instances that had fired different windows merge without repeating any") {
  using weir::detail::KeyRange, weir::detail::SliceProgress;
  auto merged = SliceProgress::restore({{KeyRange::of(0, 2), 100}, {KeyRange::of(1, 2), 120}}, KeyRange::of(0, 1));
  CHECK(merged.next_start == 100);
  CHECK(merged.stale);
  CHECK(weir::to_json(merged.fired_before()) == weir::to_json(std::vector{KeyRange::of(1, 2)}));
  merged.next_start = 120;
  CHECK(merged.fired_before().empty());
}
