#include "fused_actors.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

constexpr Nanos fused_turn_budget = nanos_per_milli;

thread_local const FusedActors* at_work = nullptr;

}  // namespace

std::size_t FusedActors::add(Actor& actor) {
  members_.push_back({&actor});
  return members_.size() - 1;
}

bool FusedActors::is_caller() const { return at_work == this; }

void FusedActors::receive(std::size_t place, Message message) {
  members_[place].actor->receive(std::move(message));
  members_[place].next.again = true;
}

Actor::Next FusedActors::turn() {
  if (members_.size() == 1) return members_[0].actor->turn();
  const Nanos began = system_clock().steady();
  Actor::Next next{.again = true};
  at_work = this;
  for (Nanos now = began; next.again && now - began < fused_turn_budget; now = system_clock().steady()) {
    for (Member& member : members_) {
      if (member.next.again || member.next.wake_at <= now) member.next = member.actor->turn();
      for (; !passed_.empty(); passed_.pop_front()) receive(passed_.front().first, std::move(passed_.front().second));
    }
    next = {};
    for (const Member& member : members_)
      next = {next.again || member.next.again, std::min(next.wake_at, member.next.wake_at)};
  }
  at_work = nullptr;
  return next;
}

}  // namespace weir::detail
