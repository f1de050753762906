
#include "simulation.hpp"
#include "state/src/checkpoint_folder.hpp"
#include "testing/src/memory_file_system.hpp"
#include "window_model.hpp"

namespace {

void check_through_faults(Random& random, const weir::Job& job, const std::map<std::string, Lines>& expected,
                          std::size_t records) {
  Simulation simulation{random};
  simulation.run_through_faults(job, [&] {
    for (const auto& [folder, all] : expected) {
      const auto now = simulation.committed(folder);
      INFO(folder, " holds ", now);
      REQUIRE_MESSAGE(std::includes(all.begin(), all.end(), now.begin(), now.end()),
                      "a wrong or repeated row was committed");
    }
  });
  for (const auto& [folder, all] : expected) {
    REQUIRE(simulation.committed(folder) == all);
    REQUIRE(simulation.files(folder, ".").empty());
  }
  REQUIRE(simulation.metrics().records().in == records);
  REQUIRE(simulation.files("/checkpoints", "checkpoint-").size() <= 2);
}

constexpr Int diamond_events = 48;

Event diamond_event(std::uint64_t index) {
  const auto bits = weir::detail::mix(index + 1) >> 32;
  return {"k" + std::to_string(bits % 3), static_cast<Int>(bits / 3 % 10), static_cast<Int>(index * 2 - bits / 30 % 6)};
}

/// One source splits in two, joins with itself, and goes through two windows. Nothing is late.
weir::Job diamond_job() {
  using Sum = weir::WindowResult<std::string, Int>;
  weir::Job job{"diamond"};
  const auto events =
      job.read(weir::generate(diamond_events, diamond_event), weir::event_time(&Event::time).disorder(6ms));
  const auto even = events.filter([](const Event& event) { return event.value % 2 == 0; }).key_by(&Event::key);
  const auto repeated = events
                            .flat_map([](const Event& event) {
                              return std::vector<Event>(static_cast<std::size_t>(event.value % 4), event);
                            })
                            .rebalance()
                            .map([](Event event) { return event; })
                            .key_by(&Event::key);
  const auto pairs = even.interval_join(repeated, weir::between(-5ms, 7ms), [](const Event& left, const Event& right) {
    return Event{left.key, left.value * 10 + right.value};
  });
  const auto sums = pairs.key_by(&Event::key).window(weir::sliding(12ms, 4ms)).aggregate(weir::sum(&Event::value));
  sums.key_by(&Sum::key)
      .window(weir::session(5ms))
      .aggregate(weir::sum(&Sum::value))
      .write(weir::directory("/sessions"));
  sums.write(weir::directory("/sums"));
  return job;
}

}  // namespace

TEST_CASE("simulation: windows commit exactly the model's rows and late records through any faults") {
  for_each_seed(300, [](Random& random) {
    const auto model = WindowModel::draw(random, static_cast<WindowModel::Kind>(random.between(0, 2)));
    const auto events = random_events(random, 60, 40);
    const auto [results, late] = model.run(events);
    check_through_faults(random, window_job(model, events, static_cast<Path>(random.between(0, 2))),
                         {{"/results", results}, {"/late", late}}, events.size());
  });
}

TEST_CASE("simulation: a diamond with a join and two windows gives the same rows through faults and rescaling") {
  Random first{0};
  Simulation undisturbed{first};
  undisturbed.run(diamond_job());
  REQUIRE(undisturbed.committed("/sums").size() > 20);
  REQUIRE(undisturbed.metrics().records().late == 0);
  for_each_seed(200, [&](Random& random) {
    check_through_faults(random, diamond_job(),
                         {{"/sums", undisturbed.committed("/sums")}, {"/sessions", undisturbed.committed("/sessions")}},
                         diamond_events);
  });
}

TEST_CASE("simulation: a lake's partition never has a wrong row, and has all of them once it is marked") {
  const auto lake_job = [](const weir::LakeOptions& options) {
    weir::Job job{"lake"};
    const auto in_minutes = [](const Event& event) {
      return weir::Timestamp{std::chrono::minutes{3 * event.time + 60}};
    };
    job.read(weir::generate(diamond_events, diamond_event), weir::event_time(in_minutes).disorder(18min))
        .rebalance()
        .write(weir::lake("/lake", options));
    return job;
  };
  weir::LakeOptions options{.format = weir::FileFormat::json_lines, .partition_by_time = weir::TimePartition::hour};
  Random first{0};
  Simulation undisturbed{first};
  undisturbed.run(lake_job(options));
  std::map<std::string, Lines> expected;
  for (const std::string& hour : undisturbed.files("/lake/dt=1970-01-01", "hour="))
    expected["/lake/dt=1970-01-01/" + hour] = undisturbed.committed("/lake/dt=1970-01-01/" + hour);
  REQUIRE(expected.size() > 4);

  for_each_seed(300, [&](Random& random) {
    options.mark_success = random.one_in(2);
    options.compact = random.one_in(2);
    options.roll_bytes = random.one_in(2) ? 150 : 1 << 20;
    options.roll_after = std::array{0ms, 20ms, 3'600'000ms}[random.between(0, 2)];
    Simulation simulation{random};
    const auto is_marked = [&](const std::string& folder) { return !simulation.files(folder, "_SUCCESS").empty(); };
    simulation.run_through_faults(lake_job(options), [&] {
      for (const auto& [folder, all] : expected) {
        const Lines now = simulation.committed(folder);
        REQUIRE((is_marked(folder) ? now == all : std::ranges::includes(all, now)));
      }
    });
    for (const auto& [folder, all] : expected) {
      REQUIRE(simulation.committed(folder) == all);
      REQUIRE(is_marked(folder) == options.mark_success);
    }
    REQUIRE(simulation.files("/lake", ".").empty());
  });
}

TEST_CASE("a worker that looks late takes the checkpoint folder for shared, if it holds the same run") {
  using namespace weir::detail;
  const auto disk = std::make_shared<MemoryFileSystem>();
  CheckpointFolder folder{disk, "/checkpoints", 1};
  folder.claim_epoch();
  const Manifest start{.run = "ours", .id = {1, 0}};
  CHECK_FALSE(holds_checkpoint(*disk, "/checkpoints", start));
  folder.publish(start);
  folder.publish({.run = "ours", .id = {1, 1}});
  folder.collect_garbage({});
  REQUIRE_FALSE(disk->open("/checkpoints/checkpoint-1-0"));
  CHECK(holds_checkpoint(*disk, "/checkpoints", start));
  CHECK_FALSE(holds_checkpoint(*disk, "/checkpoints", {.run = "another", .id = {1, 0}}));
}
