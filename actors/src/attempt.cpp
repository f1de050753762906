#include "attempt.hpp"

#include "coordinator.hpp"
#include "task.hpp"

namespace weir::detail {

message::Failed current_failure() {
  try {
    throw;
  } catch (const TransientError& error) {
    return {.error = error.what(), .transient = true};
  } catch (const std::bad_alloc&) {
    return {"there is no more memory. Lower --parallelism or --state-memory, or allow the process more."};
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

}  // namespace

struct Attempt::Parts {
  // The tables get half of the budget and RocksDB a quarter. The rest is for changes on their way between the two.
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
                 environment.make_stores(options.state_dir, options.state_memory / 4),
                 MemoryBudget{environment.table_memory.value_or(options.state_memory / 2)},
                 rate_limiter_for(plan, options.rate, environment.node)},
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
  const auto cells = board.lay_out(plan);
  const bool coordinates = environment.node == plan.node_of(coordinator_id);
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
