#include "simulation.hpp"

#include <sstream>

#include "simulated_run.hpp"

namespace weir::detail {
namespace {

constexpr auto checkpoint_folder = "/checkpoints";
constexpr auto coordinator_address = "coordinator:7400";
constexpr Duration simulated_failure_timeout{200};
constexpr Duration too_long_to_matter = std::chrono::hours{1};

}  // namespace

Simulation::Simulation(Random& random, Scope scope)
    : random_{random}, around_{std::make_unique<Surroundings>(random, scope)} {}

Simulation::~Simulation() = default;

void Simulation::run(const Job& job) {
  const Graph& graph = *Access::graph(job);
  prepare_workers(graph);
  run_to_the_end(graph, draw_options(), around_->scope.drains);
  around_->workers.reset();
}

void Simulation::run_through_faults(const Job& job, const std::function<void()>& after_each) {
  const Graph& graph = *Access::graph(job);
  prepare_workers(graph);
  for (auto left = random_.up_to(5); left > 0; --left) {
    auto options = draw_options_with_checkpoints();
    if (random_.one_in(5)) options.checkpoint_timeout = Duration{60};
    SimulatedRun{*around_, graph, options}.run(SimulatedRun::Trouble::faults);
    if (random_.one_in(2)) cut_power();
    if (newest_checkpoint_is_unaligned()) ++around_->tally["restore from an unaligned checkpoint"];
    after_each();
    if (!around_->savepoint) continue;
    // Without going back, the job has to see that its checkpoints are newer than the savepoint.
    if (random_.one_in(2)) go_back_to_savepoint();
    else if (random_.one_in(2)) restore_ = around_->savepoint->path;
  }
  if (around_->scope.drains && random_.one_in(2))
    SimulatedRun{*around_, graph, draw_options_with_checkpoints()}.run(SimulatedRun::Trouble::drain_and_crash);
  run_to_the_end(graph, draw_options_with_checkpoints(), around_->scope.drains);
  cut_power();
  // A job that has finished must add nothing when it is run again.
  after_each();
  run_to_the_end(graph, draw_options_with_checkpoints(), /*may_drain=*/false);
  around_->workers.reset();
}

void Simulation::run_to_the_end(const Graph& graph, const Options& options, bool may_drain) {
  using Trouble = SimulatedRun::Trouble;
  const bool drains = may_drain && random_.one_in(2);
  SimulatedRun{*around_, graph, options}.run(drains ? Trouble::drain : Trouble::none);
  if (metrics().state != JobState::finished) throw Error{"an undisturbed run ended before the job had finished."};
}

void Simulation::prepare_workers(const Graph& graph) {
  if (!around_->scope.cluster) return;
  SimulatedWorkers::Setup setup{
      .graph = &graph,
      .options = resolve({.threads = 1, .join = {coordinator_address}, .failure_timeout = simulated_failure_timeout})};
  setup.make_environment = [this](SimulatedNode& node) { return around_->environment_for(node); };
  setup.on_error = [this](const std::string& error) {
    // The coordinator's own error is judged there, perhaps a run ago.
    if (!error.starts_with("the job failed: ")) SimulatedRun::judge(*around_, error);
  };
  around_->workers.emplace(around_->world, around_->network, std::move(setup));
}

Options Simulation::draw_options() {
  Options options{.parallelism = random_.up_to(4),
                  .threads = 1,
                  .batch_size = random_.up_to(random_.one_in(4) ? 200 : 6),
                  .credits = random_.one_in(2) ? 1 : random_.up_to(4),
                  // A slow source leaves room for many checkpoints before its end.
                  .rate = random_.one_in(3) ? static_cast<double>(random_.between(300, 3000)) : 0,
                  .checkpoint_interval = Duration{random_.between(1, random_.one_in(2) ? 5 : 30)},
                  .checkpoint_timeout = too_long_to_matter,
                  .checkpoints_in_flight = random_.up_to(3),
                  .checkpoints_kept = random_.up_to(2),
                  .unaligned_after = random_.one_in(2) ? Duration{random_.between(0, 3)} : too_long_to_matter};
  options.repeatable = around_->scope.repeatable;
  if (!around_->scope.cluster) return options;
  options.coordinator = coordinator_address;
  options.nodes = random_.one_in(6) ? 1 : 1 + random_.up_to(2);
  options.failure_timeout = simulated_failure_timeout;
  options.insecure = true;
  // The parallelism then follows the nodes as they come and go.
  if (random_.one_in(3)) options.parallelism = 0;
  return options;
}

Options Simulation::draw_options_with_checkpoints() {
  auto options = draw_options();
  options.checkpoint_dir = checkpoint_folder;
  options.restore = restore_;
  return options;
}

bool Simulation::newest_checkpoint_is_unaligned() const {
  if (files(checkpoint_folder, "checkpoint-").empty()) return false;
  return read_checkpoint(around_->disk, checkpoint_folder).manifest.unaligned();
}

void Simulation::cut_power() {
  ++around_->tally["power cut"];
  if (around_->workers) around_->workers->set_count(0);
  around_->disk->lose_unsynced([&] { return random_.one_in(2); });
}

/// Leaves only the savepoints and the output that had been committed by then, as on a new machine.
void Simulation::go_back_to_savepoint() {
  ++around_->tally["restore from a savepoint"];
  if (around_->workers) around_->workers->set_count(0);
  auto kept = around_->savepoint->files;
  std::erase_if(kept, [](const std::string& path) {
    const bool uncommitted = path.find("/.") != std::string::npos;
    return uncommitted || folder_of(path) == checkpoint_folder;
  });
  around_->disk->keep_only(kept);
  restore_ = around_->savepoint->path;
}

std::vector<std::string> Simulation::files(const std::string& folder, const std::string& prefix) const {
  auto names = around_->disk->list(folder);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  return names;
}

std::vector<std::string> Simulation::committed(const std::string& folder) const {
  std::vector<std::string> lines;
  for (const auto& name : files(folder, "part-")) {
    std::istringstream text{read_all(*around_->disk->open(std::string{folder}.append("/").append(name)))};
    for (std::string line; std::getline(text, line);) lines.push_back(line);
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

const JobMetrics& Simulation::metrics() const { return around_->metrics; }
const Simulation::Tally& Simulation::tally() const { return around_->tally; }
bool Simulation::disturbed() const { return around_->disturbed; }

void Simulation::after(std::chrono::nanoseconds delay, std::function<void()> event) {
  around_->world.schedule(around_->world.now() + delay.count(), nullptr, std::move(event));
}

}  // namespace weir::detail
