#include "simulated_run.hpp"

#include "memory_store.hpp"

namespace weir::detail {
namespace {

constexpr std::int64_t most_steps_in_a_run = 2'000'000;
/// Shorter than the checkpoint timeout of an undisturbed run, which would otherwise get a stuck job going again.
constexpr Nanos longest_run = Nanos{30} * 60'000 * nanos_per_milli;

/// Parts of the errors that a run's faults can cause.
constexpr std::array<std::string_view, 7> fault_symptoms{
    Simulation::fault_text, "--checkpoint-timeout", "the job was cancelled", "no reply within", "was lost",
    "lost its connection",  "has no connection"};

}  // namespace

Environment Simulation::Surroundings::environment_for(SimulatedNode& node) {
  Random& random = world.random();
  Environment environment{
      .clock = &world.clock(), .files = disk, .follows_control_group = false, .steps_per_turn = random.up_to(6)};
  environment.make_executor = [this, &node](std::uint32_t) { return world.make_executor(node); };
  environment.make_stores = [](const std::string&, std::size_t) { return memory_stores(); };
  if (random.one_in(3)) environment.table_memory = random.one_in(2) ? 0 : 3000;
  return environment;
}

SimulatedRun::SimulatedRun(Simulation::Surroundings& surroundings, const Graph& graph, const Options& options)
    : around_{surroundings},
      world_{surroundings.world},
      random_{world_.random()},
      node_{world_.add_node()},
      vertices_{std::ssize(graph.vertices)},
      began_{world_.now()} {
  auto environment = around_.environment_for(node_);
  environment.pause = [this](Duration span) { back_off(span); };
  supervisor_.emplace(graph, options, environment, around_.network.networking_for(node_));
  if (around_.workers) around_.workers->set_count(options.nodes - 1);
  world_.unfair = random_.one_in(2);
  world_.before_step = [this] { before_step(); };
  around_.disk->before_write = [this] { before_write(); };
}

SimulatedRun::~SimulatedRun() {
  world_.kill(node_);
  world_.run_on(&node_, [&] { supervisor_.reset(); });
  world_.before_step = [] {};
  // Between runs, only a worker that is being killed tries to write.
  around_.disk->before_write = [] { throw TransientError{std::string{Simulation::fault_text}}; };
}

std::int64_t SimulatedRun::any_step() { return random_.between(1, vertices_ * (random_.one_in(3) ? 300 : 80)); }
std::int64_t SimulatedRun::any_write() { return random_.between(1, random_.one_in(4) ? 20 : 120); }

void SimulatedRun::plan_faults() {
  plan_ending();
  if (random_.one_in(3)) {
    full_from_write_ = any_write();
    full_until_write_ = full_from_write_ + random_.between(1, 8);
  }
  if (around_.scope.savepoints && random_.one_in(3)) at_step_.emplace(any_step(), &SimulatedRun::take_savepoint);
  if (!around_.workers) return;
  constexpr std::array cluster_faults{
      &SimulatedRun::break_link,    &SimulatedRun::delay_link,  &SimulatedRun::delay_link, &SimulatedRun::crash_worker,
      &SimulatedRun::freeze_worker, &SimulatedRun::stop_worker, &SimulatedRun::add_worker};
  // Faults often come close together, so that one strikes while the job deals with another.
  std::int64_t step = any_step();
  for (auto left = random_.up_to(4); left > 0; --left) {
    at_step_.emplace(step, cluster_faults[random_.index(cluster_faults.size())]);
    step = random_.one_in(3) ? any_step() : step + random_.between(0, 100);
  }
}

void SimulatedRun::plan_ending() {
  // Recovery from the loss of a link or a worker needs a coordinator that lives on.
  if (around_.workers && random_.one_in(4)) return;
  if (random_.one_in(3)) {
    crash_at_write_ = any_write();
    return;
  }
  std::vector<Fault> endings{&SimulatedRun::crash, &SimulatedRun::crash, &SimulatedRun::crash,
                             &SimulatedRun::stop,  &SimulatedRun::stop,  &SimulatedRun::cancel};
  if (around_.scope.savepoints) endings.insert(endings.end(), 2, &SimulatedRun::stop_with_savepoint);
  const Fault ending = endings[random_.index(endings.size())];
  at_step_.emplace(any_step(), ending);
}

void SimulatedRun::run(Trouble trouble) {
  around_.disturbed = trouble == Trouble::faults || trouble == Trouble::drain_and_crash;
  crashes_in_drain_ = trouble == Trouble::drain_and_crash;
  if (trouble == Trouble::faults) plan_faults();
  if (trouble == Trouble::drain || crashes_in_drain_) at_step_.emplace(any_step() / 4, &SimulatedRun::drain);
  try {
    world_.run_on(&node_, [&] { supervisor_->run(); });
  } catch (const Crash&) {
    // The next run recovers.
  } catch (const Error& error) {
    judge(around_, error.what());
  }
  around_.metrics = supervisor_->board().metrics();
  if (!around_.unexplained.empty()) throw Error{around_.unexplained};
  count_what_the_job_did();
}

void SimulatedRun::judge(Simulation::Surroundings& surroundings, const std::string& error) {
  const auto shown = [&](std::string_view symptom) { return error.find(symptom) != std::string::npos; };
  const bool explained = surroundings.disturbed && std::ranges::any_of(fault_symptoms, shown);
  if (!explained && surroundings.unexplained.empty()) surroundings.unexplained = error;
}

void SimulatedRun::count_what_the_job_did() {
  const JobMetrics& metrics = around_.metrics;
  if (metrics.restarts > 0) count("restart");
  if (metrics.nodes.size() > 2) count("run on three nodes or more");
  if (metrics.checkpoints_failed > 0) count("failed checkpoint");
}

void SimulatedRun::before_step() {
  ++steps_;
  if (steps_ > most_steps_in_a_run || world_.now() - began_ > longest_run) throw Error{"the job makes no progress."};
  while (!at_step_.empty() && at_step_.begin()->first <= steps_) {
    const Fault fault = at_step_.begin()->second;
    at_step_.erase(at_step_.begin());
    (this->*fault)();
  }
}

void SimulatedRun::before_write() {
  SimulatedNode& writer = *world_.current_node();
  if (writer.alive) ++writes_;
  if (writer.alive && writes_ == crash_at_write_) {
    count("crash at a write");
    world_.kill(writer);
  }
  const bool full = writes_ >= full_from_write_ && writes_ < full_until_write_;
  if (full) count("full disk");
  if (full || !writer.alive) throw TransientError{std::string{Simulation::fault_text}};
}

/// A restart would hide the error that caused it, so this looks at it.
void SimulatedRun::back_off(Duration span) {
  const auto error = supervisor_->board().metrics().last_error;
  judge(around_, error);
  if (error.find("a request failed") != std::string::npos) count("restart after a failed request");
  const Nanos deadline = deadline_after(world_.clock(), span);
  while (world_.now() < deadline) world_.wait(deadline);
}

void SimulatedRun::crash() {
  count("crash");
  world_.kill(node_);
}

void SimulatedRun::stop() {
  count("stop");
  supervisor_->board().request_stop(JobBoard::Stop::keep_windows);
}

void SimulatedRun::cancel() {
  count("cancel");
  supervisor_->board().request_stop(JobBoard::Stop::cancel);
}

void SimulatedRun::drain() {
  // A job that still waits for its nodes would only stop.
  if (supervisor_->board().state() != JobState::running) {
    at_step_.emplace(steps_ + 1, &SimulatedRun::drain);
    return;
  }
  count("drain");
  supervisor_->board().request_stop(JobBoard::Stop::drain);
  if (crashes_in_drain_) at_step_.emplace(steps_ + any_step() / 2, &SimulatedRun::crash_in_drain);
}

void SimulatedRun::crash_in_drain() {
  count("crash during a drain");
  world_.kill(node_);
}

void SimulatedRun::request_savepoint(SavepointRequest request) {
  request.folder = "/savepoints";
  request.done = [this, stops = request.stop](const std::string& path, const std::string& error) {
    if (!error.empty()) return count("failed savepoint");
    count(stops ? "stop with a savepoint" : "savepoint");
    around_.savepoint = {path, around_.disk->paths()};
  };
  supervisor_->board().request_savepoint(std::move(request));
}

void SimulatedRun::break_link() {
  if (around_.network.break_a_link()) count("lost link");
}

void SimulatedRun::delay_link() {
  // Mostly longer than the pause before a restart, so that frames of one epoch arrive in the next.
  if (around_.network.delay_a_link(random_.between(50, 200) * nanos_per_milli)) count("delayed link");
}

void SimulatedRun::crash_worker() {
  SimulatedNode* const worker = around_.workers->any_node();
  if (worker == nullptr) return;
  count("lost worker");
  world_.kill(*worker);
}

void SimulatedRun::freeze_worker() {
  SimulatedNode* const worker = around_.workers->any_node();
  if (worker == nullptr) return;
  count("frozen worker");
  worker->frozen_until = world_.now() + random_.between(1, 400) * nanos_per_milli;
  // If the others give up on it, it wakes as a zombie, whose actors go on in an epoch that is over.
  if (random_.one_in(2)) around_.network.break_links_of(*worker);
}

void SimulatedRun::stop_worker() {
  const SimulatedNode* const worker = around_.workers->any_node();
  if (worker == nullptr) return;
  count("leaving worker");
  around_.workers->ask_to_stop(*worker);
}

void SimulatedRun::add_worker() {
  count("joining worker");
  around_.workers->set_count(around_.workers->count() + 1);
}

}  // namespace weir::detail
