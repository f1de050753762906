#include "diagnose.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdio>
#include <set>

#include "actors/src/executor.hpp"
#include "core/src/process_memory.hpp"
#include "job_health.hpp"
#include "lost_records.hpp"
#include "remedies.hpp"
#include "weir/error.hpp"
#include "wording.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

std::string watermark_text(std::optional<Timestamp> watermark) {
  return watermark ? "is at " + format_time(*watermark) : "has not started";
}

std::optional<std::string> outlook_of(const OperatorMetrics& op) {
  std::optional<Timestamp> next;
  for (const auto& actor : op.actors) {
    if (actor.next_firing) next = std::min(next.value_or(Timestamp::max()), *actor.next_firing);
  }
  if (!next) return std::nullopt;
  const auto watermark = op.watermark();
  return fmt::format("{} next fires when its watermark reaches {}. It {}{}.", quote(op.name), format_time(*next),
                     watermark_text(watermark),
                     watermark ? ", " + roughly(std::max(between(*watermark, *next), 0ms)) + " short" : "");
}

/// Looks at the last few seconds of one job.
class Examination {
public:
  Examination(const JobMetrics& before, const JobView& job, const Pauses& pauses)
      : before_{before},
        job_{job},
        pauses_{pauses},
        now_{job.metrics},
        seconds_{now_.uptime_seconds - before.uptime_seconds} {}

  bool comparable() const { return seconds_ >= 1.5 && before_.attempt == now_.attempt; }

  std::optional<Finding> stuck_watermark(const OperatorMetrics& op) const {
    const auto outlook = outlook_of(op);
    if (!outlook || op.watermark() != before_.at(op.name).watermark()) return std::nullopt;
    const OperatorMetrics* source = nullptr;
    const SplitMetrics* slowest = nullptr;
    std::optional<Timestamp> furthest;
    walk_upstream(now_, op, [&](const OperatorMetrics& upstream) {
      for (const auto& actor : upstream.actors) {
        for (const auto& split : actor.splits) {
          if (!upstream.timed) continue;
          furthest = std::max(furthest, split.watermark);
          if (split.ended || (slowest != nullptr &&
                              std::tie(split.idle, split.watermark) >= std::tie(slowest->idle, slowest->watermark)))
            continue;
          slowest = &split;
          source = &upstream;
        }
      }
      return true;
    });
    const auto silent_for = slowest != nullptr ? pauses_.unusual_silence(*source, *slowest, now_.now) : std::nullopt;
    if (!silent_for) return std::nullopt;
    const auto silence = roughly(*silent_for);
    if (!slowest->idle && furthest > slowest->watermark) {
      return Finding{"watermark_held", op.name,
                     fmt::format("Split {} of {} holds back the watermark of {}.", quote(slowest->name),
                                 quote(source->name), quote(op.name)),
                     fmt::format("It has been silent for {} and its watermark {}, while another split's {}. {}",
                                 silence, watermark_text(slowest->watermark), watermark_text(furthest), *outlook),
                     remedy_for_silent_split(job_, *source)};
    }
    return Finding{"waiting_for_data", op.name,
                   fmt::format("{} waits for later records: only they move event time on.", quote(op.name)),
                   fmt::format("{} has been silent for {}. {}", quote(source->name), silence, *outlook),
                   remedy_for_silent_input(job_, *source)};
  }

  /// In a repeatable job, it is the turn of the split with the lowest watermark and name.
  std::optional<Finding> awaited_split(const OperatorMetrics& op) const {
    std::uint64_t waiting = 0;
    for (const auto& actor : op.actors) waiting += actor.waiting_records;
    if (waiting == 0) return std::nullopt;
    const OperatorMetrics* source = nullptr;
    const SplitMetrics* lowest = nullptr;
    walk_upstream(now_, op, [&](const OperatorMetrics& upstream) {
      for (const auto& actor : upstream.actors) {
        for (const auto& split : actor.splits) {
          const bool is_lower =
              lowest == nullptr || std::tie(split.watermark, split.name) < std::tie(lowest->watermark, lowest->name);
          if (split.ended || split.idle || !is_lower) continue;
          lowest = &split;
          source = &upstream;
        }
      }
      return true;
    });
    const auto silent_for = lowest != nullptr ? pauses_.unusual_silence(*source, *lowest, now_.now) : std::nullopt;
    if (!silent_for) return std::nullopt;
    return Finding{
        "split_awaited", op.name,
        fmt::format("The other splits wait for split {} of {}.", quote(lowest->name), quote(source->name)),
        fmt::format("Its watermark {}, which is the lowest, and it has been silent for {}. {} records wait "
                    "for their turn in {}.",
                    watermark_text(lowest->watermark), roughly(*silent_for), grouped(waiting), quote(op.name)),
        remedy_for_silent_split(job_, *source)};
  }

  /// An operator that is busy while those before it wait for it. One that itself waits is only passing it on.
  std::optional<Finding> backpressure(const OperatorMetrics& op) const {
    const double busy = largest_share(op, &ActorMetrics::busy_seconds);
    for (const auto& input : op.inputs) {
      const auto& upstream = now_.at(input.from);
      const double waiting = largest_share(upstream, &ActorMetrics::backpressured_seconds);
      if (busy < 0.8 || waiting < 0.8) continue;
      return Finding{"backpressure", op.name, fmt::format("{} sets the job's pace.", quote(op.name)),
                     fmt::format("It was busy {:.0f}% of the last {:.0f} s, and {} waited for it {:.0f}% of the time.",
                                 busy * 100, seconds_, quote(upstream.name), waiting * 100),
                     remedy_for_slowness(job_, op)};
    }
    return std::nullopt;
  }

  /// Only if it holds the job up: one that keeps up with its input may spend its time as it likes.
  std::optional<Finding> bound_by_disk(const OperatorMetrics& op) const {
    const double on_disk = largest_share(op, &ActorMetrics::disk_seconds);
    if (on_disk < 0.3 || largest_share(op, &ActorMetrics::busy_seconds) < 0.6) return std::nullopt;
    std::uint64_t stored = 0;
    for (const auto& actor : op.actors) stored += actor.state_disk_bytes;
    if (stored == 0) return std::nullopt;
    const std::uint64_t budget = budget_to_hold_all_state();
    return Finding{
        "disk_bound", op.name,
        fmt::format("{} is bound by its disk: its state does not fit in memory.", quote(op.name)),
        fmt::format("It spent {:.0f}% of the last {:.0f} s reading and spilling state, of which {} is on disk.",
                    on_disk * 100, seconds_, size_text(stored)),
        fmt::format(
            "--state-memory {} would hold the state that it has so far. Under a cap that takes a --memory of {}. "
            "Or put --state-dir on a faster disk.",
            size_text(budget), size_text(budget / 2 * 3 + (std::uint64_t{128} << 20)))};
  }

private:
  /// On the node that has the most. An entry takes about twice as much in a table as on disk, and tables get half of
  /// the budget.
  std::uint64_t budget_to_hold_all_state() const {
    std::map<std::string, std::uint64_t> by_node;
    std::uint64_t most = 0;
    for (const auto& op : now_.operators) {
      for (const auto& actor : op.actors) {
        by_node[actor.node] += actor.state_memory_bytes + 2 * actor.state_disk_bytes;
        most = std::max(most, by_node[actor.node]);
      }
    }
    return std::bit_ceil(2 * most);
  }

  double largest_share(const OperatorMetrics& op, double ActorMetrics::*time) const {
    double largest = 0;
    for (std::size_t i = 0; i < op.actors.size(); ++i)
      largest = std::max(largest, op.actors[i].*time - before_.at(op.name).actors[i].*time);
    return std::min(largest / seconds_, 1.0);
  }

  const JobMetrics& before_;
  const JobView& job_;
  const Pauses& pauses_;
  const JobMetrics& now_;
  double seconds_;
};

std::optional<Finding> hot_key(const JobView& job, const OperatorMetrics& op) {
  const double total = records_received(op);
  for (const auto& actor : op.actors) {
    if (total < 10'000 || actor.hot_keys.empty()) continue;
    const double load = records_received(actor) / total;
    const double share = actor.hot_keys.front().share * load;
    if (share * static_cast<double>(op.actors.size()) < 1.2 || share < 0.25) continue;
    return Finding{"hot_key", op.name,
                   fmt::format("The key {} is hot in {}.", quote(actor.hot_keys.front().key), quote(op.name)),
                   fmt::format("It has about {:.0f}% of the records, so instance {} of {} gets {:.0f}%.", share * 100,
                               actor.instance, op.actors.size(), load * 100),
                   remedy_for_hot_key(job, op)};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> diagnose_job(const JobMetrics& before, const JobView& job, const Pauses& pauses) {
  const JobMetrics& now = job.metrics;
  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  const Examination recent{before, job, pauses};
  for (const auto& op : now.operators) {
    if (recent.comparable() && now.state < JobState::finished) {
      const auto awaited = recent.awaited_split(op);
      add(awaited ? awaited : recent.stuck_watermark(op));
      const auto disk = recent.bound_by_disk(op);
      add(disk ? disk : recent.backpressure(op));
    }
    add(hot_key(job, op));
  }
  add(stalled_checkpoint(now));
  add(failed_checkpoint(now));
  for (const auto& op : now.operators) {
    add(rejected_records(op));
    add(late_records(job, op));
  }
  return findings;
}

Diagnosis diagnose(const JobMetrics& before, const JobView& job, const Pauses& pauses) {
  Diagnosis diagnosis;
  if (auto finding = setback(job.metrics)) diagnosis.findings.push_back(std::move(*finding));
  if (job.metrics.worker) diagnosis.findings.push_back(only_a_worker(job.metrics));
  for (const auto& op : job.metrics.operators) {
    std::set<std::string> kinds;
    for (const auto& actor : op.actors) {
      std::ranges::copy_if(actor.findings, std::back_inserter(diagnosis.findings),
                           [&](const Finding& finding) { return kinds.insert(finding.kind).second; });
    }
    if (auto outlook = outlook_of(op)) diagnosis.outlook.push_back(std::move(*outlook));
  }
  if (job.metrics.worker) return {diagnosis.findings, {}};
  std::ranges::move(diagnose_job(before, job, pauses), std::back_inserter(diagnosis.findings));
  return diagnosis;
}

}  // namespace weir::detail
