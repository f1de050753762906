#include "source_loop.hpp"

namespace weir::detail {

SourceLoop::SourceLoop(Start start, std::function<void(SourceProgress)> tell_group)
    : may_block_{start.may_block},
      paused_{start.paused},
      draining_{start.draining},
      gated_{start.gated},
      tell_group_{std::move(tell_group)} {
  // Until the others have reported, they count as being at the very beginning.
  if (start.in_group) group_news_.emplace();
}

Step SourceLoop::step(Producer& source, std::size_t limit) {
  if (group_news_) source.set_group(*group_news_);
  group_news_.reset();
  if (paused_ && !draining_) return Step::nothing();
  // A source at its gate still tells the group where it stands, since what it waits for may keep pace with it.
  StepResult result = StepResult::nothing;
  if (draining_) result = gated_ ? source.end_unread() : source.drain(limit);
  else if (!gated_) result = source.produce(limit);
  if (const auto progress = source.take_progress()) tell_group_(*progress);
  return {result, limit};
}

Actor::Next SourceLoop::wait(Producer& source) const {
  if (paused()) return {};
  const Nanos next_look = source.next_tick();
  return {.again = may_block_ && source.wait(), .wake_at = next_look};
}

}  // namespace weir::detail
