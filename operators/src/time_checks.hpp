#pragma once

#include <span>

#include "weir/detail/operator.hpp"
#include "weir/detail/time_rules.hpp"

// Timestamps that are probably wrong. These raise findings and never change a result.
namespace weir::detail {

/// Looks at a split's first timestamp for one in another unit than milliseconds.
void check_time_unit(OperatorContext& context, Millis time, const std::string& where);

/// Notices a record that lies far ahead of those that follow it, and so makes them late.
class JumpWatch {
public:
  /// `new_largest` is set if `times` raised the largest timestamp. `paused` means that no more records are at hand.
  void observe(OperatorContext& context, const TimeRules& rules, std::span<const Millis> times,
               std::optional<Millis> new_largest, Millis disorder, bool paused,
               FunctionRef<std::string(std::size_t)> where);

private:
  std::optional<Millis> suspect_;
  std::string where_;
  Millis largest_follower_ = min_time;
  std::size_t followers_ = 0;
};

}  // namespace weir::detail
