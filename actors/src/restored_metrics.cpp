#include "restored_metrics.hpp"

namespace weir::detail {
namespace {

/// Lateness says how much more disorder a record needed, which is less once the job allows more.
Histogram less_by(const Histogram& lateness, Millis gained) {
  if (gained == 0) return lateness;
  Histogram rest;
  for (std::size_t bucket = 0; bucket < lateness.buckets.size(); ++bucket) {
    if (lateness.buckets[bucket] == 0) continue;
    const Millis needed = std::min(Histogram::upper_bound(bucket), lateness.max);
    rest.observe(saturating_add(needed, -gained), lateness.buckets[bucket]);
  }
  return rest;
}

}  // namespace

ActorMetrics restored_metrics(const Plan::Stage& stage, std::uint32_t instance) {
  ActorMetrics metrics;
  if (stage.saved == nullptr) return metrics;
  const auto& formers = stage.saved->instances;
  // Each former instance's counts go to one new instance, so that the sums stay right.
  for (std::size_t index = instance; index < formers.size(); index += stage.parallelism) {
    const InstanceSnapshot& former = formers[index];
    const Millis gained = former.disorder < 0 ? 0 : stage.disorder.count() - former.disorder;
    metrics.records.merge(former.records);
    metrics.lateness.merge(less_by(former.lateness, gained));
    metrics.partial_lateness.merge(less_by(former.partial_lateness, gained));
  }
  if (stage.saved->signature.starts_with("sink")) metrics.committed_records = metrics.records.out;
  return metrics;
}

}  // namespace weir::detail
