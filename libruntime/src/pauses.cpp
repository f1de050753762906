#include "pauses.hpp"

#include "job_view.hpp"

namespace weir::detail {

void Pauses::observe(const JobMetrics& job) {
  auto known = std::exchange(rhythms_, {});
  for (const auto& op : job.operators) {
    for (const auto& actor : op.actors) {
      for (const auto& split : actor.splits) {
        if (split.ended) continue;
        Rhythm rhythm = known[{op.name, split.name}];
        if (split.records != rhythm.records) {
          // A long pause is forgotten bit by bit, as shorter ones follow.
          if (rhythm.records > 0) rhythm.usual = std::max(job.now - rhythm.changed, rhythm.usual * 9 / 10);
          rhythm.records = split.records;
          rhythm.changed = job.now;
        }
        rhythms_[{op.name, split.name}] = rhythm;
      }
    }
  }
}

std::optional<Duration> Pauses::unusual_silence(const OperatorMetrics& source, const SplitMetrics& split,
                                                Timestamp now) const {
  constexpr Duration longest_patience = std::chrono::minutes{2};
  if (!split.quiet_since) return std::nullopt;
  const auto rhythm = rhythms_.find({source.name, split.name});
  const Duration usual = rhythm != rhythms_.end() ? rhythm->second.usual : Duration::zero();
  const Duration silence = between(*split.quiet_since, now);
  return silence >= std::clamp(2 * usual, patience, longest_patience) ? std::optional{silence} : std::nullopt;
}

}  // namespace weir::detail
