#include "diagnose.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdio>
#include <set>

#include "actors/src/executor.hpp"
#include "core/src/process_memory.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// How long something must have lasted before it is worth a word.
constexpr Duration patience = 2s;

constexpr auto repeatable_remedy =
    "With --repeatable only records move a split on. Send each split one now and then, or leave the flag out.";

Duration between(Timestamp earlier, Timestamp later) {
  return Duration{saturating_add(millis(later), -millis(earlier))};
}

std::string watermark_text(std::optional<Timestamp> watermark) {
  return watermark ? "is at " + format_time(*watermark) : "has not started";
}

/// Visits the operators upstream of `op`, each once, as far as `visit` returns true.
void walk_upstream(const JobMetrics& job, const OperatorMetrics& op, FunctionRef<bool(const OperatorMetrics&)> visit) {
  std::set<std::string> seen;
  for (std::vector<const OperatorMetrics*> open{&op}; !open.empty();) {
    const auto* next = open.back();
    open.pop_back();
    for (const auto& input : next->inputs) {
      if (seen.insert(input.from).second && visit(job.at(input.from))) open.push_back(&job.at(input.from));
    }
  }
}

/// Up to two significant digits of its largest unit, so that it is easy to read and type.
Duration rounded_up(Millis span) {
  Millis step = 1;
  for (const Millis unit : {10, 100, 1000, 10'000, 60'000, 600'000, 3'600'000, 86'400'000}) {
    if (span >= unit * 10) step = unit;
  }
  return Duration{saturating_add(span, step - 1) / step * step};
}

/// How many rows SQL's steps before `op` have copied into windows, or folded into partials. Nothing if none has.
std::optional<std::uint64_t> rows_before_windows(const JobMetrics& job, const OperatorMetrics& op) {
  if (op.kind == "partial") return op.records().in;
  std::optional<std::uint64_t> rows;
  for (const auto& input : op.inputs) {
    const OperatorMetrics& upstream = job.at(input.from);
    if (upstream.kind != "partial" && upstream.kind != "windows" && upstream.kind != "select") continue;
    if (const auto own = rows_before_windows(job, upstream)) rows = rows.value_or(0) + *own;
  }
  return !rows && op.kind == "windows" ? op.records().in : rows;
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
  Examination(const JobMetrics& before, const JobMetrics& now)
      : before_{before}, now_{now}, seconds_{now.uptime_seconds - before.uptime_seconds} {}

  bool comparable() const {
    const auto same_actors = [](const OperatorMetrics& a, const OperatorMetrics& b) {
      return a.actors.size() == b.actors.size();
    };
    return seconds_ >= 1.5 && before_.restarts == now_.restarts &&
           std::ranges::equal(before_.operators, now_.operators, same_actors);
  }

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
    if (slowest == nullptr || !slowest->quiet_since || between(*slowest->quiet_since, now_.now) < patience)
      return std::nullopt;
    const auto silence = roughly(between(*slowest->quiet_since, now_.now));
    if (!slowest->idle && furthest > slowest->watermark) {
      return Finding{"watermark_held", op.name,
                     fmt::format("Split {} of {} holds back the watermark of {}.", quote(slowest->name),
                                 quote(source->name), quote(op.name)),
                     fmt::format("It has been silent for {} and its watermark {}, while another split's {}. {}",
                                 silence, watermark_text(slowest->watermark), watermark_text(furthest), *outlook),
                     now_.repeatable
                         ? repeatable_remedy
                         : "If a split may fall silent, pass --idle 1m, or call idle_after() on its event time."};
    }
    return Finding{
        "waiting_for_data", op.name,
        fmt::format("{} waits for later records: only they move event time on.", quote(op.name)),
        fmt::format("{} has been silent for {}. {}", quote(source->name), silence, *outlook),
        now_.repeatable
            ? repeatable_remedy
            : "To let time go on while the input is silent, pass --advance-after 1m, or call advance_after() on "
              "its event time."};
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
    if (lowest == nullptr || !lowest->quiet_since || between(*lowest->quiet_since, now_.now) < patience)
      return std::nullopt;
    return Finding{"split_awaited", op.name,
                   fmt::format("The other splits wait for split {} of {}.", quote(lowest->name), quote(source->name)),
                   fmt::format("Its watermark {}, which is the lowest, and it has been silent for {}. {} records wait "
                               "for their turn in {}.",
                               watermark_text(lowest->watermark), roughly(between(*lowest->quiet_since, now_.now)),
                               grouped(waiting), quote(op.name)),
                   repeatable_remedy};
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
                     op.kind == "sink"
                         ? "Speed up what it writes to, or give it more parallelism."
                         : "Give it more parallelism, make its function cheaper, or move waiting into async_map."};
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
  const JobMetrics& now_;
  double seconds_;
};

std::optional<Finding> hot_key(const OperatorMetrics& op) {
  const auto received = [](const ActorMetrics& actor) {
    double records = 0;
    for (const auto& input : actor.inputs) records += static_cast<double>(input.records);
    return records;
  };
  double total = 0;
  for (const auto& actor : op.actors) total += received(actor);
  for (const auto& actor : op.actors) {
    if (total < 10'000 || actor.hot_keys.empty()) continue;
    const double load = received(actor) / total;
    const double share = actor.hot_keys.front().share * load;
    if (share * static_cast<double>(op.actors.size()) < 1.2 || share < 0.25) continue;
    return Finding{
        "hot_key", op.name, fmt::format("The key {} is hot in {}.", quote(actor.hot_keys.front().key), quote(op.name)),
        fmt::format("It has about {:.0f}% of the records, so instance {} of {} gets {:.0f}%.", share * 100,
                    actor.instance, op.actors.size(), load * 100),
        op.kind == "window" ? "If that instance cannot keep up, use aggregate_in_two_stages(), or a finer key."
                            : "If that instance cannot keep up, use a finer key."};
  }
  return std::nullopt;
}

std::optional<Finding> checkpoint_trouble(const JobMetrics& job) {
  const auto running = std::ranges::find(job.checkpoints, true, &CheckpointMetrics::in_progress);
  if (running != job.checkpoints.end() && running->duration >= patience + 1s) {
    const auto evidence = fmt::format("It began {} ago", roughly(running->duration));
    // Operators are listed upstream first, so the first that has not saved is not waiting for another.
    for (const auto& op : job.operators) {
      for (const auto& actor : op.actors) {
        if (actor.checkpoint >= running->id.number) continue;
        return Finding{"checkpoint_stalled", op.name,
                       fmt::format("Checkpoint {} waits for {}.", running->id.number, quote(op.name)),
                       fmt::format("{}, and instance {}, which is {}, has not reached its barrier.", evidence,
                                   actor.instance, enumerator_name(type_info<Activity>(), &actor.activity)),
                       "Look for a call in it that blocks. Barriers overtake queued records after --unaligned-after, "
                       "but not in a savepoint, nor if their type has no description."};
      }
    }
    return Finding{"checkpoint_stalled", "storage",
                   fmt::format("Checkpoint {} waits for its storage.", running->id.number),
                   evidence + ", and every operator has handed over its state.",
                   "Use faster storage, or a longer --checkpoint-interval."};
  }
  const auto last = std::find_if(job.checkpoints.rbegin(), job.checkpoints.rend(), [](const auto& checkpoint) {
    return !checkpoint.in_progress && !checkpoint.savepoint;
  });
  if (last == job.checkpoints.rend() || last->error.empty()) return std::nullopt;
  return Finding{"checkpoint_failed", "storage", "Checkpoints are failing, so no output is committed.",
                 fmt::format("Checkpoint {} failed: {}.", last->id.number, last->error),
                 "Mend that cause; the next checkpoint commits all that is waiting."};
}

}  // namespace

std::string grouped(std::uint64_t number) {
  auto text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(static_cast<std::size_t>(at), ",");
  return text;
}

std::string roughly(Duration span) {
  const auto seconds = span.count() / 1000;
  if (span < 1s) return fmt::format("{}ms", span.count());
  if (span < 1min) return fmt::format("{:.1f}s", static_cast<double>(span.count()) / 1000);
  if (span < 1h) return fmt::format("{}m {}s", seconds / 60, seconds % 60);
  if (span < 24h) return fmt::format("{}h {}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d {}h", seconds / 86'400, seconds / 3600 % 24);
}

std::vector<Finding> late_record_findings(const JobMetrics& job) {
  std::vector<Finding> findings;
  for (const auto& op : job.operators) {
    const auto counts = op.records();
    if (counts.late + counts.partly_late == 0) continue;
    Histogram late;
    Histogram partly;
    for (const auto& actor : op.actors) {
      late.merge(actor.lateness);
      partly.merge(actor.partial_lateness);
    }
    Duration disorder{0};
    bool declared_in_sql = false;
    walk_upstream(job, op, [&](const OperatorMetrics& upstream) {
      declared_in_sql = declared_in_sql || upstream.description.find(" WATERMARK AS ") != std::string::npos;
      disorder = std::max(disorder, upstream.disorder.value_or(0ms));
      return !upstream.disorder;
    });
    const auto bound = [&](Millis more) { return format_duration(rounded_up(saturating_add(disorder.count(), more))); };
    const auto flag = [&](Millis more) {
      return (declared_in_sql ? "A WATERMARK that is behind by " : "--disorder ") + bound(more);
    };
    Finding finding{"late_records", op.name};
    if (counts.late > 0) {
      finding.summary = fmt::format("{} of {} records came too late for {}.", grouped(counts.late),
                                    grouped(rows_before_windows(job, op).value_or(counts.in)), quote(op.name));
      finding.evidence = fmt::format("The latest missed by {}.", roughly(Duration{late.max}));
      const auto for_most = flag(late.quantile(0.99));
      const auto for_all = flag(late.max);
      finding.remedy = for_most == for_all ? fmt::format("{} would have kept them all.", for_all)
                                           : fmt::format("{} would have kept 99% of them, and {} all.", for_most,
                                                         declared_in_sql ? bound(late.max) : for_all);
    }
    if (counts.partly_late > 0) {
      const auto* const space = counts.late > 0 ? " " : "";
      finding.summary += fmt::format("{}{} missed some of their windows in {}, and are in no late output.", space,
                                     grouped(counts.partly_late), quote(op.name));
      finding.evidence += fmt::format("{}The partly late missed by up to {}.", space, roughly(Duration{partly.max}));
    }
    // A late record that is only just kept still misses its earlier windows.
    if (const Millis overlap = op.window_overlap.count(); overlap > 0 || counts.partly_late > 0) {
      const Millis more = std::max(partly.max, counts.late > 0 ? saturating_add(late.max, overlap) : 0);
      finding.remedy +=
          fmt::format("{}{} would have put every record in all its windows.", counts.late > 0 ? " " : "", flag(more));
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

std::vector<Finding> diagnose_job(const JobMetrics& before, const JobMetrics& now) {
  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  const Examination recent{before, now};
  for (const auto& op : now.operators) {
    if (recent.comparable() && now.state < JobState::finished) {
      const auto awaited = recent.awaited_split(op);
      add(awaited ? awaited : recent.stuck_watermark(op));
      const auto disk = recent.bound_by_disk(op);
      add(disk ? disk : recent.backpressure(op));
    }
    add(hot_key(op));
  }
  add(checkpoint_trouble(now));
  for (auto& finding : late_record_findings(now)) add(std::move(finding));
  return findings;
}

Diagnosis diagnose(const JobMetrics& before, const JobMetrics& now) {
  Diagnosis diagnosis;
  for (const auto& op : now.operators) {
    std::set<std::string> kinds;
    for (const auto& actor : op.actors) {
      std::ranges::copy_if(actor.findings, std::back_inserter(diagnosis.findings),
                           [&](const Finding& finding) { return kinds.insert(finding.kind).second; });
    }
    if (auto outlook = outlook_of(op)) diagnosis.outlook.push_back(std::move(*outlook));
  }
  std::ranges::move(diagnose_job(before, now), std::back_inserter(diagnosis.findings));
  return diagnosis;
}

}  // namespace weir::detail
