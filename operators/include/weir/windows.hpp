// Windows: their kinds, their results, and the triggers that decide when they fire.
// docs/time-and-windows.md tells a window's life.
#pragma once

#include <algorithm>

#include "weir/detail/builtin_triggers.hpp"
#include "weir/detail/window_spec.hpp"
#include "weir/process.hpp"

namespace weir {

/// The times [start, end). Global and count windows span all time.
struct Window {
  Timestamp start;
  Timestamp end;

  /// The timestamp of the window's results, and the watermark that completes it.
  Timestamp last() const { return end == Timestamp::max() ? end : end - Duration{1}; }
  friend auto operator<=>(const Window&, const Window&) = default;
};
WEIR_RECORD(Window, start, end);

/// Why a window emitted a result.
enum class Firing : std::uint8_t {
  early,       ///< Before the watermark reached the window's end.
  on_time,     ///< Because it did, or because a count or global window's trigger fired.
  update,      ///< After it, for a record within the allowed lateness.
  retraction,  ///< In a changelog: takes back an earlier result, which is repeated here.
};
WEIR_ENUM(Firing, early, on_time, update, retraction);

/// One firing of one key's window.
template <class K, class V>
struct WindowResult {
  K key{};
  Window window;
  V value{};
  Firing firing = Firing::on_time;

  friend bool operator==(const WindowResult&, const WindowResult&) = default;
  WEIR_FIELDS(WindowResult, key, window, value, firing)
};

/// What a window function is told about a firing, and where it emits.
template <class K, class Out>
class WindowContext : public Collector<Out> {
public:
  WindowContext(detail::Output<Out> out, const K& key, Window window, Firing firing, detail::Millis watermark)
      : Collector<Out>{out, detail::millis(window.last())},
        key_{key},
        window_{window},
        firing_{firing},
        watermark_{watermark} {}

  const K& key() const { return key_; }
  Window window() const { return window_; }
  Firing firing() const { return firing_; }
  Timestamp watermark() const { return detail::timestamp(watermark_); }

private:
  const K& key_;
  Window window_;
  Firing firing_;
  detail::Millis watermark_;
};

// The kinds of window, for `window()`.

namespace detail {

/// What the functions below return. Keep it in an `auto`. `Gap` gives a session's gap per record.
template <WindowPath Path, class Gap = None>
struct WindowKind {
  WindowSpec spec;
  Gap gap{};

  /// Shifts the windows' edges, which otherwise count from 1970-01-01 00:00 UTC.
  [[nodiscard]] WindowKind offset(Duration shift) const
    requires(Path == WindowPath::tumbling || Path == WindowPath::sliding)
  {
    auto changed = *this;
    changed.spec.offset = shift.count();
    return changed;
  }

  /// Ends a session once it is this long; later records start the next.
  [[nodiscard]] WindowKind<WindowPath::general, Gap> max_length(Duration length) const
    requires(Path == WindowPath::session)
  {
    auto changed = spec;
    changed.max_length = length.count();
    return {changed, gap};
  }

  /// Goes by the clock when a record is handled, and not by its timestamp.
  [[nodiscard]] WindowKind<WindowPath::general, Gap> in_processing_time() const
    requires(Path != WindowPath::counted)
  {
    auto changed = spec;
    changed.processing_time = true;
    return {changed, gap};
  }
};

inline WindowKind<WindowPath::general> calendar(WindowSpec::Kind unit, std::int64_t count, std::int64_t slide,
                                                const std::string& zone) {
  return {{.kind = unit, .size = count, .slide = slide, .zone_name = zone, .zone = TimeZone{zone}}};
}

}  // namespace detail

/// Windows of one size, back to back.
inline detail::WindowKind<detail::WindowPath::tumbling> tumbling(Duration size) {
  return {{.kind = detail::WindowSpec::Kind::fixed, .size = size.count(), .slide = size.count()}};
}

/// Windows of one size, starting every `slide`. A record may be in 100,000 at most.
inline detail::WindowKind<detail::WindowPath::sliding> sliding(Duration size, Duration slide) {
  return {{.kind = detail::WindowSpec::Kind::fixed, .size = size.count(), .slide = slide.count()}};
}

/// A key's records belong together while no more than `gap` lies between them.
inline detail::WindowKind<detail::WindowPath::session> session(Duration gap) {
  return {{.kind = detail::WindowSpec::Kind::session, .size = gap.count()}};
}

/// Sessions in which each record brings its own gap: a field, or a function of the record, that gives a Duration.
template <class Gap>
  requires(!std::convertible_to<Gap, Duration>)
detail::WindowKind<detail::WindowPath::session, Gap> session(Gap gap) {
  return {{.kind = detail::WindowSpec::Kind::session, .size = 1}, std::move(gap)};
}

/// Windows from local midnight to local midnight in a zone such as "America/New_York". Weeks start on Monday.
/// They start every `slide` days or months, or else back to back.
inline auto calendar_days(std::int64_t days, const std::string& zone, std::optional<std::int64_t> slide = {}) {
  return detail::calendar(detail::WindowSpec::Kind::days, days, slide.value_or(days), zone);
}
inline auto calendar_months(std::int64_t months, const std::string& zone, std::optional<std::int64_t> slide = {}) {
  return detail::calendar(detail::WindowSpec::Kind::months, months, slide.value_or(months), zone);
}

/// One window per key for all time. Without a trigger it fires when the input ends.
inline detail::WindowKind<detail::WindowPath::general> global_window() { return {}; }

/// Each `size` records of a key, by arrival. A remainder at the end of input is not emitted.
inline detail::WindowKind<detail::WindowPath::counted> count_window(std::int64_t size,
                                                                    std::optional<std::int64_t> slide = {}) {
  if (size <= 0 || slide.value_or(size) <= 0) throw UsageError{"a count window's size and slide must be at least 1."};
  return {{.size = size, .slide = slide.value_or(size)}};
}

// A trigger decides when a window fires. It is a copyable object with
//
//   using State = ...;                                                // Encodable; one per window
//   TriggerAction on_record(const Record&, TriggerContext<State>&) const;
//   TriggerAction on_timer(Timer, TriggerContext<State>&) const;
//   void on_merge(const State& other, TriggerContext<State>&) const;  // sessions only
//
// When sessions merge, their timers go, and the new window starts from State{} and is shown each old state.

/// A trigger's answer. To purge is to empty the window.
enum class TriggerAction : std::uint8_t { wait, fire, purge, fire_and_purge };

/// One window, as its trigger sees it. Valid during one call.
template <class State>
class TriggerContext {
public:
  TriggerContext(const detail::OperatorContext& context, Window window, detail::Millis time, State& state,
                 detail::WindowTimers& timers)
      : context_{context}, window_{window}, time_{time}, state_{state}, timers_{timers} {}

  State& state() const { return state_; }
  Window window() const { return window_; }
  /// The time of the record or timer.
  Timestamp time() const { return detail::timestamp(time_); }
  Timestamp watermark() const { return detail::timestamp(context_.watermark); }
  Timestamp now() const {
    context_.allow_clock("has a trigger in processing time");
    return detail::timestamp(context_.clock.wall());
  }

  /// Timers are a set, and go with their window.
  void set_timer(Timestamp time, TimeDomain domain = TimeDomain::event) const {
    if (domain == TimeDomain::processing) context_.allow_clock("has a trigger in processing time");
    auto& times = timers_[detail::index_of(domain)];
    const auto place = std::lower_bound(times.begin(), times.end(), detail::millis(time));
    if (place == times.end() || *place != detail::millis(time)) times.insert(place, detail::millis(time));
  }

  void cancel_timer(Timestamp time, TimeDomain domain = TimeDomain::event) const {
    std::erase(timers_[detail::index_of(domain)], detail::millis(time));
  }

private:
  friend detail::TriggerAccess;

  const detail::OperatorContext& context_;
  Window window_;
  detail::Millis time_;
  State& state_;
  detail::WindowTimers& timers_;
};

/// Fires when the watermark, or the clock, reaches the window's end, and for each record after that. The default.
inline detail::TimeTrigger at_end(TimeDomain domain = TimeDomain::event) { return {domain}; }

/// Fires at the end in event time, and also early, at each multiple of `interval` in `domain`.
inline detail::TimeTrigger continuously(Duration interval, TimeDomain domain = TimeDomain::event) {
  if (interval <= Duration::zero()) throw UsageError{"a continuous trigger's interval must be longer than zero."};
  return {TimeDomain::event, domain, interval.count()};
}

/// Fires on every `count`th record, and not at the window's end.
inline detail::CountTrigger every_records(std::int64_t count) {
  if (count <= 0) throw UsageError{"a count trigger's count must be at least 1."};
  return {count, TriggerAction::fire};
}

/// Empties the window each time that `trigger` fires it.
template <class Trigger>
detail::PurgingTrigger<Trigger> purging(Trigger trigger) {
  return {std::move(trigger)};
}

}  // namespace weir
