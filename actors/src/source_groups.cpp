#include "source_groups.hpp"

namespace weir::detail {

SourceGroups::SourceGroups(const Plan& plan, Executor& executor) : executor_{executor} {
  for (const auto& stage : plan.stages()) {
    if (!stage.group) continue;
    for (ActorId id = stage.first; id < stage.first + stage.parallelism; ++id) groups_[*stage.group].sources[id] = {};
  }
}

void SourceGroups::on_progress(ActorId source, const SourceProgress& progress) {
  for (auto& [number, group] : groups_) {
    if (!group.sources.contains(source)) continue;
    group.sources[source] = progress;
    GroupProgress slowest{.backlogged = max_time, .active = max_time, .front = progress.front};
    for (const auto& [id, member] : group.sources) {
      if (member.backlogged) slowest.backlogged = std::min(slowest.backlogged, member.watermark);
      slowest.front = std::min(slowest.front, member.front);
      if (member.active) slowest.active = std::min(slowest.active, member.watermark);
    }
    if (slowest == group.slowest) return;
    group.slowest = slowest;
    for (const auto& [id, member] : group.sources) executor_.send(coordinator_id, id, slowest);
  }
}

}  // namespace weir::detail
