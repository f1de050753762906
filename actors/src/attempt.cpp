#include "attempt.hpp"

#include <fmt/format.h>

#include "coordinator.hpp"
#include "core/src/process_memory.hpp"
#include "task.hpp"

namespace weir::detail {

message::Failed current_failure() {
  try {
    throw;
  } catch (const TransientError& error) {
    return {.error = error.what(), .transient = true};
  } catch (const std::bad_alloc&) {
    return {"there is no more memory. Set --memory to what the process may have, or allow it more."};
  } catch (const std::exception& error) {
    return {error.what()};
  } catch (...) {
    return {"an exception that is not a std::exception"};
  }
}

namespace {

/// Each node gets the share of the rate that it has of the source instances.
std::unique_ptr<RateLimiter> rate_limiter_for(const Plan& plan, double rate, std::uint32_t node) {
  double all = 0;
  double here = 0;
  for (ActorId id = coordinator_id + 1; id < plan.actors(); ++id) {
    if (!plan.graph().vertices[plan.stage_of(id)].source) continue;
    ++all;
    if (plan.node_of(id) == node) ++here;
  }
  return rate > 0 && here > 0 ? std::make_unique<RateLimiter>(rate * here / all) : nullptr;
}

/// A cap that was given is refused if it is too small, but only at the start: a job that has lost a node should go on.
MemoryPlan plan_memory(const Plan& plan, const Options& options, const Environment& environment, bool first_attempt) {
  const bool given = options.memory > 0;
  const std::uint64_t cap =
      given || !environment.follows_control_group ? options.memory : control_group_memory().value_or(0);
  MemoryPlan memory = MemoryPlan::of(plan, options, environment.node, cap);
  if (environment.table_memory)
    memory.pool = {.tables = *environment.table_memory, .changes = *environment.table_memory};
  if (cap == 0 || cap >= memory.least_cap) return memory;
  const auto problem = fmt::format(
      "{} is too little for this job, which needs {} here. {}, or lower --parallelism, --threads or --credits.",
      given ? "--memory " + size_text(cap) : "the control group's limit of " + size_text(cap),
      size_text(memory.least_cap), given ? "Pass --memory " + size_text(memory.least_cap) + " or more" : "Raise it");
  if (given && first_attempt) throw UsageError{problem};
  warn_once(problem);
  return memory;
}

}  // namespace

struct Attempt::Parts {
  Parts(const Plan& plan, const Options& options, const Environment& environment, JobBoard& board,
        const StoredCheckpoint& start, CheckpointFolder* folder)
      : executor{environment.make_executor(options.threads)},
        services{plan,
                 options,
                 environment,
                 board,
                 start,
                 folder,
                 *executor,
                 rate_limiter_for(plan, options.rate, environment.node),
                 plan_memory(plan, options, environment, /*first_attempt=*/!board.laid_out())},
        coordinator{services} {}

  std::unique_ptr<Executor> executor;
  Services services;
  Coordinator coordinator;
  std::vector<std::unique_ptr<Task>> tasks;

  /// If the attempt could not be started, some actors may be running all the same.
  ~Parts() {
    services.doorbell->connect(nullptr);
    executor.reset();
  }
};

Attempt::Attempt(const Plan& plan, const Options& options, const Environment& environment, JobBoard& board,
                 const StoredCheckpoint& start, CheckpointFolder* folder)
    : parts_{std::make_unique<Parts>(plan, options, environment, board, start, folder)} {
  auto& services = parts_->services;
  const bool coordinates = environment.node == plan.node_of(coordinator_id);
  const auto cells = board.lay_out(plan, coordinates);
  std::vector<Actor*> actors(plan.actors());
  if (coordinates) actors[coordinator_id] = &parts_->coordinator;
  for (ActorId id = coordinator_id + 1; id < plan.actors(); ++id) {
    if (plan.node_of(id) != environment.node) continue;
    parts_->tasks.push_back(std::make_unique<Task>(services, id, cells[id]));
    actors[id] = parts_->tasks.back().get();
  }
  services.doorbell->connect(&services.executor);
  services.executor.start(actors);
  if (!coordinates) return;
  board.listen([doorbell = services.doorbell] { doorbell->ring(coordinator_id); });
  services.doorbell->ring(coordinator_id);
}

Attempt::~Attempt() {
  parts_->services.cancelled = true;
  parts_->services.doorbell->connect(nullptr);
  parts_->executor.reset();
  for (const auto& task : parts_->tasks) task->close();
  parts_->coordinator.close();
}

Outcome Attempt::run() {
  parts_->executor->run();
  return outcome().value_or(Outcome{});
}

Executor& Attempt::executor() { return *parts_->executor; }
std::optional<Outcome> Attempt::outcome() const { return parts_->coordinator.outcome(); }

void Attempt::request_checkpoint() {
  parts_->coordinator.request_checkpoint();
  parts_->services.doorbell->ring(coordinator_id);
}

}  // namespace weir::detail
