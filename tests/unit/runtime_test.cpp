#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <fstream>
#include <future>
#include <weir/inspect.hpp>

#include "temporary_folder.hpp"
#include "window_model.hpp"

namespace {

Lines committed(const std::string& folder) {
  Lines lines;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    std::ifstream file{entry.path()};
    for (std::string line; entry.path().extension() == ".jsonl" && std::getline(file, line);) lines.push_back(line);
  }
  return sorted(lines);
}

weir::Stream<Int> numbers(weir::Job& job, std::uint64_t count) {
  return job.read(weir::generate(count, [](std::uint64_t i) { return static_cast<Int>(i); }),
                  weir::event_time(std::identity{}).disorder(1h));
}

weir::Stream<Int> through(const weir::Stream<Int>& stream, std::function<Int(Int)> fn) {
  return stream.map(std::move(fn));
}
void each(const weir::Stream<Int>& stream, std::function<void(Int)> fn) { stream.for_each(std::move(fn)); }

struct Tally {
  Int count = 0;
};
WEIR_RECORD(Tally, count);

struct LongerTally {
  Int added = 7;
  Int count = 0;
};
WEIR_RECORD(LongerTally, added, count);

struct OtherTally {
  double count = 0;
};
WEIR_RECORD(OtherTally, count);

template <class State>
struct CountAll {
  weir::ValueState<State> tally;

  void open(weir::KeyedSetup<Int>& setup) { tally = setup.value_state<State>("tally"); }
  void on_record(Int, weir::KeyedContext<Int, Int>& context) const {
    context.emit(static_cast<Int>(++tally.edit(context).count));
  }
};

template <class State>
weir::Stream<Int> running_counts(const weir::Stream<Int>& stream) {
  return stream.key_by(+[](Int number) { return number % 10; }).template process<Int>(CountAll<State>{}).name("counts");
}

}  // namespace

TEST_CASE("on real threads and RocksDB, windows equal the model") {
  for_each_seed(15, [](Random& random) {
    const TemporaryFolder folder;
    const auto model = WindowModel::draw(random, static_cast<WindowModel::Kind>(random.between(0, 2)));
    const auto events = random_events(random, 1000, 40);
    weir::start(window_job(model, events, Path::fast, folder.path), {.parallelism = random.up_to(5),
                                                                     .batch_size = random.up_to(50),
                                                                     .credits = random.up_to(3),
                                                                     .checkpoint_dir = folder.path + "/c",
                                                                     .checkpoint_interval = 5ms})
        .wait();
    const auto expected = model.run(events);
    CHECK(committed(folder.path + "/results") == expected.results);
    CHECK(committed(folder.path + "/late") == expected.late);
  });
}

TEST_CASE("a join goes on when a few records outgrow its memory") {
  constexpr std::uint64_t count = 100;
  const auto large = [](std::uint64_t i) { return Event{std::string(600'000, 'x'), static_cast<Int>(i), 0}; };
  weir::Job job{"large"};
  const auto side = [&] {
    return job.read(weir::generate(count, large), weir::event_time(&Event::time)).key_by(&Event::value);
  };
  std::atomic<std::uint64_t> pairs = 0;
  side()
      .interval_join(side(), weir::between(-1s, 1s), [](const Event& left, const Event&) { return left.value; })
      .for_each([&](Int) { ++pairs; });
  weir::Options options{.parallelism = 2};
  options.state_memory = 1 << 20;
  weir::start(job, options).wait();
  CHECK(pairs == count);
}

TEST_CASE("a blocked sink stops the source, with every mailbox within its bound") {
  constexpr std::uint64_t total = 200'000;
  std::promise<void> gate;
  std::atomic<std::uint64_t> written = 0;
  weir::Job job{"blocked"};
  each(running_counts<Tally>(through(numbers(job, total), std::identity{})),
       [&, open = gate.get_future().share()](Int) {
         open.wait();
         ++written;
       });
  const auto running = weir::start(job, {.parallelism = 2, .batch_size = 100, .credits = 2});
  wait_until([&] {
    const auto metrics = running.metrics();
    const auto blocked = [](const weir::OperatorMetrics& op) {
      return op.kind == "sink" ||
             std::ranges::count(op.actors, weir::Activity::backpressured, &weir::ActorMetrics::activity) == 2;
    };
    return !metrics.operators.empty() && std::ranges::all_of(metrics.operators, blocked);
  });
  // Eight channels, each with two batches sent, and up to three queued or being filled.
  CHECK(running.metrics().records().in <= 8 * 5 * 100);
  gate.set_value();
  running.wait();
  CHECK(written == total);
  for (const auto& op : running.metrics().operators) {
    for (const auto& actor : op.actors) {
      CHECK(actor.mailbox_peak <= actor.mailbox_bound);
      CHECK((actor.mailbox_peak > 0) == (op.kind != "source"));
    }
  }
}

TEST_CASE("an exception in user code fails the job once, with the operator's name") {
  const TemporaryFolder folder;
  weir::Job job{"failing"};
  each(through(numbers(job, 1000),
               [](Int number) { return number == 500 ? throw std::logic_error{"no such account"} : number; })
           .name("enrich"),
       [](Int) {});
  const auto running = weir::start(job, {.checkpoint_dir = folder.path});
  CHECK_THROWS_WITH_AS(running.wait(), "in \"enrich\": no such account", weir::Error);
  CHECK(running.metrics().restarts == 0);
}

TEST_CASE("a sink that rejects a record too late is told where to do it") {
  struct RejectsInPrepare : weir::Sink<Int> {
    void open(weir::InstanceContext& given) override { context = &given; }
    void write(std::span<const Int> /*records*/) override {}
    std::string prepare(weir::CheckpointId /*id*/) override {
      context->reject({"here", "too late", ""});
      return {};
    }
    weir::InstanceContext* context = nullptr;
  };
  weir::Job job{"rejecting"};
  job.read(weir::records(std::vector<Int>{1})).write(RejectsInPrepare{}).rejected().for_each([](const auto&) {});
  CHECK_FAILS_WITH(weir::start(job, {.checkpoint_interval = 1h}).wait(), "Call it in write() or flush()");
}

TEST_CASE("a transient fault restarts the job in process, until it has come too often") {
  const TemporaryFolder folder;
  std::atomic<int> faults = 2;
  weir::Job job{"flaky"};
  through(numbers(job, 1000), [&](Int number) {
    return number == 500 && faults-- > 0 ? throw weir::TransientError{"away"} : number;
  }).write(weir::directory(folder.path + "/out"));
  SUBCASE("it passes") {
    const auto running = weir::start(job, {.checkpoint_dir = folder.path + "/c"});
    running.wait();
    CHECK(running.metrics().restarts == 2);
    CHECK(committed(folder.path + "/out").size() == 1000);
  }
  SUBCASE("it lasts") {
    CHECK_FAILS_WITH(weir::start(job, {.checkpoint_dir = folder.path + "/c", .max_restarts = 1}).wait(), "away");
  }
}

TEST_CASE("a savepoint restores with operators and fields added, and refuses a job that does not fit") {
  const TemporaryFolder folder;
  weir::Job first{"first"};
  each(running_counts<Tally>(numbers(first, 5000)), [](Int) {});
  const auto running = weir::start(first, {.parallelism = 2, .rate = 50});
  wait_until([&] { return running.metrics().records().out > 0; });
  const auto savepoint = running.stop_with_savepoint(folder.path);
  running.wait();
  const auto counted = weir::inspect(savepoint).operators.at(1).records.in;

  weir::Job next{"next"};
  const auto input = numbers(next, 5000);
  std::atomic<int> complete = 0;
  std::atomic<std::uint64_t> seen = 0;
  const auto restore = [&](const weir::Stream<Int>& counts, bool allow_dropped_state = false) {
    each(counts, [&](Int count) {
      ++seen;
      complete += count == 500 ? 1 : 0;
    });
    weir::start(next, {.parallelism = 3, .restore = savepoint, .allow_dropped_state = allow_dropped_state}).wait();
  };
  SUBCASE("added") {
    restore(running_counts<LongerTally>(through(input, std::identity{})));
    CHECK(complete == 10);
    CHECK(seen == 5000 - counted);
  }
  SUBCASE("another type") {
    CHECK_FAILS_WITH(restore(running_counts<OtherTally>(input)), "saved as {count: int64} and is now {count: double}");
  }
  SUBCASE("state with no operator") { CHECK_FAILS_WITH(restore(input), "state for \"counts\""); }
  SUBCASE("dropped on purpose") {
    restore(input, true);
    CHECK(seen == 5000 - counted);
  }
}

TEST_CASE("async requests run on Weir's Asio context") {
  std::atomic<Int> sum = 0;
  weir::Job job{"async"};
  const auto doubled = numbers(job, 1000).async_map<Int>(
      [](Int number, const weir::Reply<Int>& reply) {
        boost::asio::post(weir::io_context(), [=] { reply.succeed(number * 2); });
      },
      {.capacity = 7});
  each(doubled, [&](Int number) { sum += number; });
  weir::start(job).wait();
  CHECK(sum == 999 * 1000);
}

TEST_CASE("the lag callback names an operator whose watermark is behind the clock") {
  std::atomic<bool> told = false;
  weir::Job job{"lagging"};
  each(numbers(job, 1'000'000).name("old data"), [](Int) {});
  const auto running = weir::start(job, {.rate = 100, .on_lag = [&](const std::string& name, weir::Duration lag) {
                                           told = told || (name == "old data" && lag > 24h);
                                         }});
  wait_until([&] { return told.load(); });
  running.stop();
  running.wait();
  CHECK(running.metrics().state == weir::JobState::stopped);
}

TEST_CASE("a wrong job is refused before it starts") {
  weir::Job job{"wrong"};
  const auto stream = through(numbers(job, 1).name("twin"), std::identity{});
  CHECK_THROWS_WITH_AS((void)weir::start(job), doctest::Contains("the stream from \"map\" is never written"),
                       weir::UsageError);
  each(stream.name("twin"), [](Int) {});
  CHECK_FAILS_WITH((void)weir::start(job), "two operators are named \"twin\"");
}
