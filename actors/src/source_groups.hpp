#pragma once

#include <map>

#include "executor.hpp"

namespace weir::detail {

/// The coordinator's half of pacing: it tells each source how far the slowest source of its group has come.
///
/// A group is the source instances whose watermarks meet in one operator. What one of them reads ahead of the others
/// only waits in that operator's state, so it pauses when its lead is too large (see SourcePacing). Each source reports
/// its progress when that has changed enough, and the group hears whenever its minimum changes.
///
/// The slowest source is never ahead, so some source always reads. One that is idle or has ended is left out of the
/// minimum, so nobody waits for it. Pacing changes when records are read and never which, so none of it is saved.
class SourceGroups {
public:
  /// `executor` outlives this object.
  SourceGroups(const Plan& plan, Executor& executor);

  void on_progress(ActorId source, const SourceProgress& progress);

private:
  struct Group {
    std::map<ActorId, SourceProgress> sources;
    /// As its sources last heard it.
    GroupProgress slowest;
  };

  Executor& executor_;
  std::map<std::size_t, Group> groups_;
};

}  // namespace weir::detail
