#include "weir/operators/time_checks.hpp"

#include <fmt/format.h>

namespace weir::detail {

void check_time_unit(OperatorContext& context, Millis time, const std::string& where) {
  struct Unit {
    const char* name;
    const char* flag;
    Millis per_second;
  };
  constexpr Millis year_1990 = 631'152'000;
  constexpr Millis year_2100 = 4'102'444'800;
  for (const Unit unit :
       {Unit{"seconds", "s", 1}, Unit{"microseconds", "us", 1'000'000}, Unit{"nanoseconds", "ns", 1'000'000'000}}) {
    const Millis seconds = time / unit.per_second;
    if (seconds < year_1990 || seconds > year_2100) continue;
    context.raise({"time_unit",
                   {},
                   fmt::format("The times look like {}, but are read as milliseconds.", unit.name),
                   fmt::format("{} has {}, which is {}; as {} it would be {}.", where, time,
                               format_time(timestamp(time)), unit.name, format_time(timestamp(seconds * 1000))),
                   fmt::format("Pass --time-unit {}, or set time_unit in the source's TextFormat.", unit.flag)});
  }
}

void JumpWatch::observe(OperatorContext& context, std::span<const Millis> times, std::optional<Millis> new_largest,
                        Millis disorder, bool paused, FunctionRef<std::string(std::size_t)> where) {
  constexpr std::size_t followers_to_judge = 50;
  constexpr Millis shortest_jump = 3'600'000;
  std::size_t index = 0;
  std::size_t next = 0;
  if (new_largest) {
    index = static_cast<std::size_t>(std::find(times.rbegin(), times.rend(), *new_largest).base() - times.begin()) - 1;
    next = index + 1;
    suspect_ = new_largest;
    largest_follower_ = min_time;
    followers_ = 0;
  }
  if (!suspect_) return;
  for (; next < times.size() && followers_ < followers_to_judge; ++next, ++followers_)
    largest_follower_ = std::max(largest_follower_, times[next]);
  if (saturating_add(largest_follower_, saturating_add(shortest_jump, disorder)) > *suspect_) {
    suspect_.reset();
    return;
  }
  if (new_largest) where_ = where(index);
  if (followers_ == 0 || (followers_ < followers_to_judge && !paused)) return;
  context.raise({"watermark_jump",
                 {},
                 fmt::format("One record made the watermark jump: {} has the time {}.", where_,
                             format_time(timestamp(*suspect_))),
                 fmt::format("The {} after it are no later than {}, so they are behind the watermark.", followers_,
                             format_time(timestamp(largest_follower_))),
                 "If its clock is wrong, set such records aside with --max-future and --bad-output; if not, allow more "
                 "--disorder."});
  suspect_.reset();
}

}  // namespace weir::detail
