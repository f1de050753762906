#include "random_job.hpp"

namespace {

using random_job::RandomJob;

RandomJob::Progress progress_of(const weir::JobMetrics& metrics) {
  RandomJob::Progress progress;
  for (const auto& op : metrics.operators) {
    for (const auto& actor : op.actors) {
      for (const auto& split : actor.splits) progress[split.name] = split.records;
    }
  }
  return progress;
}

void require_part_of(const Lines& all, const Lines& committed) {
  Lines wrong;
  std::ranges::set_difference(committed, all, std::back_inserter(wrong));
  REQUIRE_MESSAGE(wrong.empty(), "wrong or repeated rows were committed: ", wrong);
}

/// Runs one random job against its model, and returns what happened on the way.
Simulation::Tally check_random_job(Random& random) {
  Simulation simulation{random, {.savepoints = true, .drains = random.one_in(3), .cluster = random.one_in(2)}};
  const RandomJob job{random, simulation};
  INFO("the job's streams:", job.description());
  auto expected = job.expected();
  const auto drained = [&] { return simulation.tally().contains("drain"); };
  if (random.one_in(10)) {
    simulation.run(job.job());
  } else {
    simulation.run_through_faults(job.job(), [&] {
      if (drained()) return;
      for (const auto& [folder, all] : expected) {
        CAPTURE(folder);
        require_part_of(all, simulation.committed(folder));
      }
    });
  }

  auto happened = simulation.tally();
  const auto read = simulation.metrics().records().in;
  if (drained() && read < job.records()) {
    expected = job.expected(progress_of(simulation.metrics()));
    ++happened["drain before the end of the input"];
  } else {
    REQUIRE(read == job.records());
  }
  for (const auto& [folder, all] : expected) {
    CAPTURE(folder);
    const auto committed = simulation.committed(folder);
    require_part_of(all, committed);
    REQUIRE(committed == all);
    // A coordinator that crashed may have left its empty marker, but no draft may stay.
    if (!drained()) REQUIRE(simulation.files(folder, ".") == simulation.files(folder, ".shared-"));
  }
  for (const auto& kind : job.kinds()) ++happened[kind];
  return happened;
}

const Lines operators_to_cover{"source of several splits",
                               "map",
                               "filter",
                               "flat_map",
                               "union",
                               "rebalance",
                               "broadcast",
                               "tumbling window",
                               "tumbling window with a combiner",
                               "tumbling window with a trigger",
                               "sliding window",
                               "sliding window with a combiner",
                               "sliding window with a trigger",
                               "session window",
                               "session window with a trigger",
                               "late output",
                               "process function",
                               "side output",
                               "broadcast state",
                               "interval join",
                               "window join",
                               "ordered async call",
                               "unordered async call"};
const Lines requests_to_cover{"stop",
                              "cancel",
                              "savepoint",
                              "stop with a savepoint",
                              "restore from a savepoint",
                              "drain before the end of the input",
                              "crash during a drain"};
const Lines faults_to_cover{"crash",        "crash at a write", "power cut",     "full disk",      "lost link",
                            "delayed link", "lost worker",      "frozen worker", "leaving worker", "joining worker"};
const Lines effects_to_cover{"restart",          "restart after a failed request",       "failed checkpoint",
                             "failed savepoint", "restore from an unaligned checkpoint", "run on three nodes or more"};

}  // namespace

TEST_CASE("simulation: random jobs commit exactly the model's rows, on one node and on several") {
  constexpr std::size_t usual_seeds = 150;
  std::size_t seeds = 0;
  Simulation::Tally happened;
  for_each_seed(usual_seeds, [&](Random& random) {
    ++seeds;
    for (const auto& [what, count] : check_random_job(random)) happened[what] += count;
  });
  if (seeds < usual_seeds) return;
  for (const auto& list : {operators_to_cover, requests_to_cover, faults_to_cover, effects_to_cover}) {
    for (const auto& what : list) CHECK_MESSAGE(happened[what] > 0, "no seed had this: ", what);
  }
}

TEST_CASE("a seed of the simulation replays exactly") {
  for_each_seed(10, [](Random& random) {
    Random again = random;
    REQUIRE(check_random_job(random) == check_random_job(again));
    // Each step draws a number, so this holds only if they took as many.
    REQUIRE(random.between(0, 1'000'000'000) == again.between(0, 1'000'000'000));
  });
}
