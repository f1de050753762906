#pragma once

#include <mutex>
#include <optional>

#include "weir/time.hpp"

namespace weir::detail {

/// Spaces out the records of all the sources that share it, for `--rate`.
class RateLimiter {
public:
  explicit RateLimiter(double per_second) : interval_{1e9 / per_second} {}

  /// How many records may be read now, up to `wanted`. If none, `ready_at` is when to ask again.
  std::size_t allowance(Nanos now, std::size_t wanted, Nanos& ready_at);
  void spend(std::size_t records);

private:
  std::mutex mutex_;
  double interval_;
  std::optional<double> next_;
};

}  // namespace weir::detail
