#pragma once

#include <deque>

#include "executor.hpp"

namespace weir::detail {

/// Actors that take their turns as one. Each batch goes through all of them while it is in the cache, and what they
/// send each other passes no mailbox. Each keeps its own channels, snapshots and metrics.
class FusedActors {
public:
  /// Returns its place. An actor comes after those that feed it.
  std::size_t add(Actor& actor);

  /// As Actor's.
  void receive(std::size_t place, Message message);
  Actor::Next turn();

  /// Whether the caller is one of them, in its turn.
  bool is_caller() const;
  /// For such a caller. The message is received once that turn has ended.
  void pass(std::size_t place, Message message) { passed_.emplace_back(place, std::move(message)); }

private:
  struct Member {
    Actor* actor;
    Actor::Next next{};
  };

  std::vector<Member> members_;
  std::deque<std::pair<std::size_t, Message>> passed_;
};

}  // namespace weir::detail
