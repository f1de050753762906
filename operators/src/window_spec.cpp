#include "weir/detail/window_spec.hpp"

#include <fmt/format.h>

#include "weir/detail/window_logic.hpp"

namespace weir::detail {
namespace {

/// In the year 19,800, which leaves room for the longest window before the calendar ends.
constexpr Millis furthest_calendar_time = Millis{1} << 49;

std::string text(Millis length) { return format_duration(Duration{length}); }

/// Spans of several days count from Monday 1970-01-05, and of months from January.
void assign_by_calendar(const WindowSpec& spec, Millis time, std::vector<Window>& windows) {
  using namespace std::chrono;
  if (time > furthest_calendar_time || time < -furthest_calendar_time) throw_time_out_of_range(time);
  constexpr sys_days first_monday{1970y / January / 5};
  const bool by_day = spec.kind == WindowSpec::Kind::days;
  const auto today = floor<days>(timestamp(spec.zone.to_local(time)));
  const year_month_day date{today};
  const Millis unit = by_day ? (today - first_monday).count() : (date.year() / date.month() - 1970y / January).count();
  const auto start_of = [&](Millis number) {
    const sys_days day = by_day ? first_monday + days{number} : sys_days{(1970y / January + months{number}) / 1};
    return timestamp(spec.zone.from_local(millis(day)));
  };
  for (Millis first = spec.first_start(unit); first <= unit; first += spec.slide)
    windows.push_back({start_of(first), start_of(first + spec.size)});
}

}  // namespace

void throw_wrong_session_gap(Millis gap) {
  throw Error{fmt::format("a record's session gap is {} ms. It must be above zero, and not endless.", gap)};
}

void throw_time_out_of_range(Millis time) {
  throw Error{
      fmt::format("a record's timestamp, {}, is too far from the present to be put in a window. Check the time's unit, "
                  "or assign timestamps again.",
                  time)};
}

void WindowSpec::check() const {
  if (lateness < 0) throw UsageError{"the allowed lateness is negative."};
  if (kind == Kind::global) return;
  if (size <= 0 || (kind != Kind::session && slide <= 0))
    throw UsageError{"a window's size, slide or gap must be longer than zero."};
  const Millis longest = kind == Kind::days || kind == Kind::months ? 10'000 : longest_window;
  if (std::max({size, slide, offset, max_length}) > longest || offset < -longest)
    throw UsageError{"this window is too long to compute with."};
  if (max_length != 0 && max_length < size) throw UsageError{"a session's maximum length must be at least its gap."};
  if (kind == Kind::fixed && size / slide > most_windows_per_record) {
    throw UsageError{
        fmt::format("windows of {} every {} put each record in {} windows, and the limit is {}. Use a longer slide.",
                    text(size), text(slide), size / slide, most_windows_per_record)};
  }
}

std::string WindowSpec::signature() const {
  std::string windows;
  switch (kind) {
    case Kind::fixed:
      windows =
          fmt::format("windows of {} every {}, offset {}", text(size), text(slide), text(floor_mod(offset, slide)));
      break;
    case Kind::session:
      windows = fmt::format("sessions with gap {}, at most {}", text(size),
                            max_length == 0 ? "any length" : text(max_length));
      break;
    case Kind::days:
    case Kind::months:
      windows = fmt::format("windows of {} {} every {} in {}", size, kind == Kind::days ? "days" : "months", slide,
                            zone_name);
      break;
    case Kind::global:
      windows = size == 0 ? "a global window" : fmt::format("windows of {} records every {}", size, slide);
      break;
  }
  return windows + (processing_time ? ", in processing time" : "") + (changelog ? ", as a changelog" : "");
}

Millis WindowSpec::furthest_time() const {
  const bool by_calendar = kind == Kind::days || kind == Kind::months;
  return by_calendar && !processing_time ? furthest_calendar_time : max_time;
}

Duration WindowSpec::overlap() const {
  if (kind == Kind::session || kind == Kind::global || size <= slide) return {};
  const Millis units = (size - 1) / slide * slide;
  // A change of the clocks can add an hour.
  return kind == Kind::fixed ? Duration{units}
                             : std::chrono::days{units * (kind == Kind::days ? 1 : 31)} + std::chrono::hours{1};
}

void WindowSpec::assign(Millis time, std::vector<Window>& windows) const {
  windows.clear();
  if (kind == Kind::global) {
    windows.push_back({Timestamp::min(), Timestamp::max()});
  } else if (kind == Kind::fixed) {
    check_window_time(time);
    for (Millis start = first_start(time); start <= time; start += slide)
      windows.push_back({timestamp(start), timestamp(start + size)});
  } else {
    assign_by_calendar(*this, time, windows);
  }
}

}  // namespace weir::detail
