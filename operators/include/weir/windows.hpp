#pragma once

#include "weir/detail/window.hpp"

namespace weir {
namespace detail {

/// Which operator can run a kind of window fastest.
enum class WindowPath : std::uint8_t { tumbling, sliding, session, general, counted };

/// A kind of window, as `window()` takes it. `Gap` gives a session's gap per record.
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

}  // namespace weir
