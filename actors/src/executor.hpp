#pragma once

#include "messages.hpp"

namespace weir::detail {

/// What an executor runs. Its calls come one at a time, and never throw.
class Actor {
public:
  struct Next {
    /// There is more to do at once.
    bool again = false;
    /// The steady time at which it wants a turn even if no message comes.
    Nanos wake_at = never;
  };

  virtual ~Actor() = default;
  /// Takes note of a message, quickly. A turn follows.
  virtual void receive(Message message) = 0;
  virtual Next turn() = 0;
  /// Whether turns may block, and so must stay off the threads that do the computing.
  virtual bool blocking() const { return false; }
  /// Tells one that may block, before its first turn, that others need its thread. It must then not block to wait.
  virtual void share_thread() {}
  /// An earlier actor with which this one may take its turns, on one thread and with no mailbox between them. Neither
  /// of them blocks.
  virtual std::optional<ActorId> fused_with() const { return std::nullopt; }
};

/// Runs the actors of one attempt. Destroying it waits until none of their code is running.
class Executor {
public:
  virtual ~Executor() = default;

  /// Gives each its first turn. An actor's id is its index; those on other nodes are null.
  virtual void start(const std::vector<Actor*>& actors) = 0;
  /// From any thread. Messages between two actors keep their order.
  virtual void send(ActorId from, ActorId to, Message message) = 0;
  /// Runs blocking work off the actors' threads, in order for each owner. It must not throw.
  virtual void offload(ActorId owner, std::function<void()> work) = 0;
  /// The same on other threads, for copying files. That may take minutes, and the owner's other work does not wait for
  /// it.
  virtual void offload_transfer(ActorId owner, std::function<void()> work) = 0;

  /// Returns after `halt`.
  virtual void run() = 0;
  virtual void halt() = 0;
};

std::unique_ptr<Executor> caf_executor(std::uint32_t threads);

}  // namespace weir::detail
