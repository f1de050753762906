#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "actors/src/executor.hpp"

namespace weir::detail {

/// Runs actors and their background work on the calling thread, against a manual clock.
class SimulatedExecutor : public Executor {
public:
  /// Called before each step with the number of steps that could come next, and returns which does.
  /// It may move the clock, or throw to cut the run short.
  using Choose = std::function<std::size_t(std::size_t choices)>;

  SimulatedExecutor(ManualClock& clock, Choose choose) : clock_{clock}, choose_{std::move(choose)} {}

  void start(const std::vector<Actor*>& actors) override;
  void send(ActorId from, ActorId to, Message message) override;
  void offload(ActorId owner, std::function<void()> work) override;
  void offload_transfer(ActorId owner, std::function<void()> work) override;
  /// Skips the clock ahead whenever all wait. Throws if they wait for nothing.
  void run() override;
  void halt() override { halted_ = true; }

  /// Runs until all wait, without moving the clock.
  void settle();
  /// The earliest time that an actor waits for.
  Nanos next_alarm() const;
  /// How many steps could come next, at the clock's present time.
  std::size_t choices();
  /// Takes one of them. The last is the one that became possible most recently.
  void step(std::size_t chosen);
  bool halted() const { return halted_; }

private:
  using Step = std::variant<std::monostate, Message, std::function<void()>>;
  /// Steps that keep their order: one actor's turns, its background work, or its messages from one sender.
  struct Queue {
    ActorId owner = 0;
    std::deque<Step> steps;
  };

  void push(ActorId owner, std::int64_t source, Step step);
  void ask_for_turn(ActorId id);

  ManualClock& clock_;
  Choose choose_;
  std::vector<Actor*> actors_;
  std::vector<Nanos> alarms_;
  std::vector<bool> turn_pending_;
  /// Replies to async calls may come from other threads.
  std::mutex mutex_;
  std::map<std::pair<ActorId, std::int64_t>, Queue> queues_;
  std::vector<Queue*> ready_;
  bool halted_ = false;
};

}  // namespace weir::detail
