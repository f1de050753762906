#include "simulation.hpp"

#include <sstream>

#include "cluster/src/supervisor.hpp"
#include "testing/src/memory_store.hpp"
#include "testing/src/simulated_executor.hpp"

namespace {

using namespace weir::detail;

struct Crash {};

/// When things go wrong in one run, counted in steps and in writes.
struct Faults {
  Int crash_at_step = -1;
  Int stop_at_step = -1;
  Int crash_at_write = -1;
  Int full_from_write = 0;
  Int full_for_writes = 0;
};

Faults draw_faults(Random& random) {
  Faults faults;
  const Int kind = random.between(1, 5);
  if (kind <= 2) faults.crash_at_step = random.between(1, 1200);
  else if (kind <= 4) faults.crash_at_write = random.between(1, 120);
  else faults.stop_at_step = random.between(1, 800);
  if (random.one_in(3)) {
    faults.full_from_write = random.between(1, 80);
    faults.full_for_writes = random.between(1, 8);
  }
  return faults;
}

weir::Options draw_options(Random& random, bool checkpoints) {
  weir::Options options{.parallelism = random.up_to(4),
                        .threads = 1,
                        .batch_size = random.up_to(random.one_in(4) ? 200 : 6),
                        .credits = random.one_in(2) ? 1 : random.up_to(4)};
  if (checkpoints) options.checkpoint_dir = "/checkpoints";
  options.checkpoint_interval = weir::Duration{random.between(1, 30)};
  options.checkpoint_timeout = random.one_in(5) ? 60ms : 1h;
  options.checkpoints_in_flight = random.up_to(3);
  options.checkpoints_kept = random.up_to(2);
  options.unaligned_after = random.one_in(2) ? weir::Duration{random.between(0, 3)} : 1h;
  return options;
}

}  // namespace

void Simulation::run_once(const weir::Job& job, bool checkpoints, bool with_faults) {
  const Faults faults = with_faults ? draw_faults(random_) : Faults{};
  auto options = draw_options(random_, checkpoints);
  if (!with_faults) options.checkpoint_timeout = 1h;
  ManualClock clock;
  std::optional<Supervisor> supervisor;
  Int steps = 0;
  Int writes = 0;
  bool crashed = false;
  disk_->before_write = [&] {
    crashed = crashed || ++writes == faults.crash_at_write;
    if (crashed || (writes >= faults.full_from_write && writes < faults.full_from_write + faults.full_for_writes))
      throw weir::TransientError{"simulated fault"};
  };
  // Mostly taking the newest step leaves some actors far behind, which a fair choice seldom does.
  const bool unfair = random_.one_in(2);
  const auto choose = [&](std::size_t choices) {
    crashed = crashed || ++steps == faults.crash_at_step;
    if (crashed) throw Crash{};
    if (steps > 5'000'000) FAIL("the job makes no progress");
    if (steps == faults.stop_at_step) supervisor->board().request_stop(JobBoard::Stop::keep_windows);
    clock.advance_to(clock.steady() + random_.between(0, 60'000));
    return unfair && !random_.one_in(4) ? choices - 1 : random_.up_to(static_cast<Int>(choices)) - std::size_t{1};
  };
  Environment environment{
      .clock = &clock, .files = disk_, .pause = [](weir::Duration) {}, .steps_per_turn = random_.up_to(6)};
  environment.make_executor = [&](std::uint32_t) { return std::make_unique<SimulatedExecutor>(clock, choose); };
  environment.make_stores = [](const std::string&, std::size_t) { return memory_stores(); };
  if (random_.one_in(3)) environment.table_memory = random_.between(0, 1) * 3000;
  supervisor.emplace(*Access::graph(job), options, environment);
  try {
    supervisor->run();
  } catch (const Crash&) {
    // The next run recovers.
  } catch (const weir::Error& error) {
    const std::string_view message = error.what();
    if (!with_faults || (message.find("simulated fault") == std::string::npos &&
                         message.find("--checkpoint-timeout") == std::string::npos))
      FAIL(std::string{message});
  }
  metrics_ = supervisor->board().metrics();
  disk_->before_write = [] {};
}

void Simulation::run(const weir::Job& job) {
  run_once(job, false, false);
  REQUIRE(metrics_.state == weir::JobState::finished);
}

void Simulation::run_through_faults(const weir::Job& job, const std::function<void()>& after_each) {
  // The last two runs are undisturbed: one finishes the job, and the other must add nothing.
  for (auto left = random_.up_to(5); left + 1 > 0; --left) {
    run_once(job, true, left > 0);
    if (random_.one_in(2)) disk_->lose_unsynced([&] { return random_.one_in(2); });
    after_each();
  }
  run_once(job, true, false);
  REQUIRE(metrics_.state == weir::JobState::finished);
}

Lines Simulation::files(const std::string& folder, const std::string& prefix) const {
  auto names = disk_->list(folder);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  return names;
}

Lines Simulation::committed(const std::string& folder) const {
  Lines lines;
  for (const auto& name : files(folder, "part-")) {
    std::istringstream text{read_all(*disk_->open(std::string{folder}.append("/").append(name)))};
    for (std::string line; std::getline(text, line);) lines.push_back(line);
  }
  return sorted(lines);
}
