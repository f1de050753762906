#pragma once

#include <deque>

#include "producer.hpp"

namespace weir::detail {

/// A source's half of pacing: it decides when the source is so far ahead of its group that it should pause.
/// SourceGroups (actors/src/source_groups.hpp) is the other half.
///
/// The lead is counted in records, which needs no setting and bounds what waits in state, whatever the data's density.
/// The source notes its watermark after every so many records, as a *milestone*, and pauses while too many of those lie
/// beyond the slowest source that has a backlog. One that is caught up is not waited for, as it could not go faster.
/// With `max_drift` the source also pauses by event time, and then for every source that is active.
class SourcePacing {
public:
  explicit SourcePacing(std::optional<Duration> max_drift) : max_drift_{max_drift} {}

  /// Until this is first called, the source is in no group and never pauses.
  void set_group(const GroupProgress& group) { group_ = group; }
  void on_read(std::size_t records, Millis watermark, bool caught_up);
  bool must_pause(Millis watermark);
  /// The next `take_progress` tells any change.
  void tell_soon() { worth_telling_ = true; }
  /// What there is to tell the group, if anything.
  std::optional<SourceProgress> take_progress(Millis watermark, bool active, std::string front = {});

private:
  std::optional<Duration> max_drift_;
  std::optional<GroupProgress> group_;
  /// Those that the group has not reached.
  std::deque<Millis> milestones_;
  std::size_t since_milestone_ = 0;
  std::size_t since_caught_up_ = SIZE_MAX / 2;
  bool worth_telling_ = true;
  SourceProgress told_;
};

}  // namespace weir::detail
