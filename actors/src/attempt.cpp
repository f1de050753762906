#include "weir/actors/attempt.hpp"

#include "coordinator.hpp"
#include "task.hpp"

namespace weir::detail {

message::Failed current_failure() {
  try {
    throw;
  } catch (const TransientError& error) {
    return {error.what(), true};
  } catch (const std::exception& error) {
    return {error.what()};
  } catch (...) {
    return {"an exception that is not a std::exception"};
  }
}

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
                 options.rate > 0 ? std::make_unique<Pacer>(options.rate) : nullptr},
        coordinator{services} {}

  std::unique_ptr<Executor> executor;
  Services services;
  Coordinator coordinator;
  std::vector<std::unique_ptr<Task>> tasks;
};

Attempt::Attempt(const Plan& plan, const Options& options, const Environment& environment, JobBoard& board,
                 const StoredCheckpoint& start, CheckpointFolder* folder)
    : parts_{std::make_unique<Parts>(plan, options, environment, board, start, folder)} {
  auto& services = parts_->services;
  const auto cells = board.lay_out(plan);
  std::vector<Actor*> actors{&parts_->coordinator};
  for (std::size_t node = 0; node < plan.stages().size(); ++node) {
    for (std::uint32_t instance = 0; instance < plan.stages()[node].parallelism; ++instance) {
      actors.push_back(
          parts_->tasks.emplace_back(std::make_unique<Task>(services, node, instance, cells[actors.size()])).get());
    }
  }
  services.doorbell->connect(&services.executor);
  services.executor.start(actors);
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
