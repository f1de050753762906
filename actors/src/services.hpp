#pragma once

#include "attempt.hpp"
#include "memory_plan.hpp"
#include "operators/src/rate_limiter.hpp"

namespace weir::detail {

/// A way to wake actors that outlives them, for callbacks on other threads.
class Doorbell {
public:
  void connect(Executor* executor) {
    const std::lock_guard lock{mutex_};
    executor_ = executor;
  }

  void ring(ActorId id) {
    const std::lock_guard lock{mutex_};
    if (executor_ != nullptr) executor_->send(id, id, message::Wake{});
  }

private:
  std::mutex mutex_;
  Executor* executor_ = nullptr;
};

/// What the actors of one attempt share.
struct Services {
  const Plan& plan;
  const Options& options;
  const Environment& environment;
  JobBoard& board;
  const StoredCheckpoint& start;
  CheckpointFolder* folder;
  Executor& executor;
  std::unique_ptr<RateLimiter> rate_limiter;
  MemoryPlan memory;
  std::unique_ptr<StoreProvider> stores = environment.make_stores(options.state_dir, memory.store_bytes);
  MemoryPool pool{memory.pool};
  std::shared_ptr<Doorbell> doorbell = std::make_shared<Doorbell>();
  std::atomic<bool> cancelled{false};

  const Clock& clock() const { return *environment.clock; }
};

}  // namespace weir::detail
