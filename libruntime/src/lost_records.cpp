#include "lost_records.hpp"

#include <fmt/format.h>

#include "operators/src/advice.hpp"
#include "wording.hpp"

namespace weir::detail {
namespace {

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

/// The disorder that an operator's input has now, and how to ask for more.
struct DisorderSetting {
  Duration present{0};
  Language language = Language::cpp;

  Duration with(Millis more) const { return more > 0 ? rounded_up(saturating_add(present.count(), more)) : present; }
  std::string spelled(Millis more) const { return spell_disorder(language, with(more)); }
};

DisorderSetting disorder_ahead_of(const JobView& job, const OperatorMetrics& op) {
  DisorderSetting setting{.language = job.language_of(op)};
  walk_upstream(job.metrics, op, [&](const OperatorMetrics& upstream) {
    if (!job.vertex_of(upstream).time.makes_watermarks()) return true;
    setting.language = job.language_of(upstream);
    setting.present = std::max(setting.present, upstream.disorder.value_or(Duration::zero()));
    return false;
  });
  return setting;
}

std::string remedy_for_lateness(const DisorderSetting& disorder, const Histogram& late, const Histogram& partly,
                                Duration overlap) {
  if (late.max == 0 && partly.max == 0)
    return fmt::format("There is nothing to change: the job now allows {}, which would have kept them all.",
                       format_duration(disorder.present));
  std::vector<std::string> sentences;
  if (late.max > 0) {
    const Millis for_most = late.quantile(0.99);
    const bool one_figure = for_most == 0 || disorder.with(for_most) == disorder.with(late.max);
    const auto for_all =
        disorder.language == Language::sql ? format_duration(disorder.with(late.max)) : disorder.spelled(late.max);
    sentences.push_back(
        one_figure ? fmt::format("{} would have kept them all.", disorder.spelled(late.max))
                   : fmt::format("{} would have kept 99% of them, and {} all.", disorder.spelled(for_most), for_all));
  }
  // A late record that is only just kept still misses its earlier windows.
  if (overlap > Duration::zero() || partly.max > 0) {
    const Millis more = std::max(partly.max, late.max > 0 ? saturating_add(late.max, overlap.count()) : 0);
    sentences.push_back(fmt::format("{} would have put every record in all its windows.", disorder.spelled(more)));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

}  // namespace

std::optional<Finding> late_records(const JobView& job, const OperatorMetrics& op) {
  const auto counts = op.records();
  if (counts.late + counts.partly_late == 0) return std::nullopt;
  Histogram late;
  Histogram partly;
  for (const auto& actor : op.actors) {
    late.merge(actor.lateness);
    partly.merge(actor.partial_lateness);
  }
  std::vector<std::string> summary;
  std::vector<std::string> evidence;
  if (counts.late > 0) {
    summary.push_back(fmt::format("{} of {} records came too late for {}.", grouped(counts.late),
                                  grouped(rows_before_windows(job.metrics, op).value_or(counts.in)), quote(op.name)));
  }
  if (counts.partly_late > 0) {
    summary.push_back(fmt::format("{} missed some of their windows in {}, and are in no late output.",
                                  grouped(counts.partly_late), quote(op.name)));
  }
  if (late.max > 0) evidence.push_back(fmt::format("The latest missed by {}.", roughly(Duration{late.max})));
  if (partly.max > 0)
    evidence.push_back(fmt::format("The partly late missed by up to {}.", roughly(Duration{partly.max})));
  if (const auto watermark = op.watermark(); watermark && between(job.metrics.now, *watermark) > std::chrono::days{1}) {
    evidence.push_back(
        fmt::format("The watermark is at {}, far ahead of the clock. If a record with a wrong time moved "
                    "it, no setting moves it back: mend that record, and reprocess.",
                    format_time(*watermark)));
  }
  if (evidence.empty()) evidence.emplace_back("They came while the job allowed less disorder.");
  return Finding{"late_records", op.name, fmt::to_string(fmt::join(summary, " ")),
                 fmt::to_string(fmt::join(evidence, " ")),
                 remedy_for_lateness(disorder_ahead_of(job, op), late, partly, op.window_overlap)};
}

std::optional<Finding> rejected_records(const OperatorMetrics& op) {
  const auto counts = op.records();
  if (counts.rejected == 0) return std::nullopt;
  const RecentRow* latest = nullptr;
  for (const auto& actor : op.actors) {
    for (const RecentRow& row : actor.recent_rows) {
      if (!row.late && (latest == nullptr || row.seen >= latest->seen)) latest = &row;
    }
  }
  const bool all = counts.rejected >= counts.in;
  return Finding{"rejected_records", op.name,
                 all ? fmt::format("{} rejected every one of its {} records.", quote(op.name), grouped(counts.rejected))
                     : fmt::format("{} rejected {} of its {} records.", quote(op.name), grouped(counts.rejected),
                                   grouped(counts.in)),
                 latest != nullptr ? fmt::format("A recent one is at {}: {}.", latest->where, latest->cause)
                                   : "They are in no result.",
                 all ? "The `cause` of each says why; most likely a name or a format is wrong."
                     : "The `cause` of each says why. Mend them where they are made, and send them again."};
}

}  // namespace weir::detail
