#include "time_checks.hpp"

#include <fmt/format.h>

#include "advice.hpp"

namespace weir::detail {
namespace {

/// The pattern that reads the digits of `number` as a date, such as 20240304, or null if they are none.
const char* compact_date_pattern(Millis number) {
  for (const char* pattern : {"%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"}) {
    if (number < 19'900'101) break;
    if (number < 21'000'101) {
      const auto month = number / 100 % 100;
      const auto day = number % 100;
      return month >= 1 && month <= 12 && day >= 1 && day <= 31 ? pattern : nullptr;
    }
    if (number % 100 >= (number < 10'000'000'000 ? 24 : 60)) break;
    number /= 100;
  }
  return nullptr;
}

/// Whether `number` could count days from 1900 to a year from 1990 to 2049. Whole seconds are likelier to be meant.
bool is_spreadsheet_date(Millis number) { return number >= 32'874 && number < 54'789 && number % 1000 != 0; }

std::string remedy_for_jump(Language language, const TimeRules& rules) {
  if (rules.max_future) {
    return fmt::format(
        "It is within the {} that the job lets a time be ahead of the clock. Mend its time where it is "
        "made or, if it is right, allow more disorder.",
        format_duration(*rules.max_future));
  }
  const std::string setting = spell_max_future(language);
  return fmt::format("If its clock is wrong, {}; if not, allow more disorder.",
                     setting.empty() ? "mend its time where it is made" : "set such records aside with " + setting);
}

}  // namespace

void check_time_unit(OperatorContext& context, Millis time, const std::string& where) {
  const auto warn = [&](std::string_view looks, std::string_view otherwise, std::string remedy) {
    context.raise({"time_unit",
                   {},
                   fmt::format("The times look like {}, but are read as milliseconds.", looks),
                   fmt::format("{} has {}, which is {}{}.", where, time, format_time(timestamp(time)), otherwise),
                   std::move(remedy)});
  };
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
    return warn(unit.name, fmt::format("; as {} it would be {}", unit.name, format_time(timestamp(seconds * 1000))),
                fmt::format("Use {}.", spell_time_unit(context.language, unit.flag)));
  }
  if (const char* pattern = compact_date_pattern(time)) {
    warn("dates without separators", "", fmt::format("Use {}.", spell_time_format(context.language, pattern)));
  } else if (is_spreadsheet_date(time)) {
    warn("a spreadsheet's day numbers", "", "If they are, format the column as YYYY-MM-DD and save the file again.");
  }
}

void JumpWatch::observe(OperatorContext& context, const TimeRules& rules, std::span<const Millis> times,
                        std::optional<Millis> new_largest, Millis disorder, bool paused,
                        FunctionRef<std::string(std::size_t)> where) {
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
                 remedy_for_jump(context.language, rules)});
  suspect_.reset();
}

}  // namespace weir::detail
