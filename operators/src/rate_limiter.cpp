#include "rate_limiter.hpp"

#include <algorithm>

namespace weir::detail {

std::size_t RateLimiter::allowance(Nanos now, std::size_t wanted, Nanos& ready_at) {
  // After a stall it catches up on this much at most, so that the pace stays even.
  constexpr double longest_catch_up = 20e6;
  constexpr double shortest_pause = 200e3;
  const std::lock_guard lock{mutex_};
  const auto present = static_cast<double>(now);
  next_ = std::max(next_.value_or(present), present - longest_catch_up);
  if (*next_ <= present) return std::min(wanted, static_cast<std::size_t>((present - *next_) / interval_) + 1);
  ready_at = static_cast<Nanos>(std::max(*next_, present + shortest_pause)) + 1;
  return 0;
}

void RateLimiter::spend(std::size_t records) {
  const std::lock_guard lock{mutex_};
  next_ = next_.value_or(0) + interval_ * static_cast<double>(records);
}

}  // namespace weir::detail
