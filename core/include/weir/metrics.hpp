// What a job tells about itself: counts, watermarks, checkpoints and findings. docs/metrics.md explains each figure.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/record.hpp"

namespace weir {

/// Counts whole numbers from 0 up, in buckets an eighth of their value wide.
struct Histogram {
  std::vector<std::uint64_t> buckets;
  std::uint64_t count = 0;
  double sum = 0;
  std::int64_t max = 0;

  /// Counts `value`, or 0 if it is negative, `times` over.
  void observe(std::int64_t value, std::uint64_t times = 1) {
    value = std::max<std::int64_t>(value, 0);
    const std::size_t bucket = bucket_of(value);
    if (bucket >= buckets.size()) buckets.resize(bucket + 1);
    buckets[bucket] += times;
    count += times;
    sum += static_cast<double>(value) * static_cast<double>(times);
    max = std::max(max, value);
  }

  void merge(const Histogram& other);
  /// A value that at least `share` of the observations do not exceed.
  std::int64_t quantile(double share) const;
  /// The largest value that falls into `bucket`.
  static std::int64_t upper_bound(std::size_t bucket);

  static std::size_t bucket_of(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const int shift = std::max(static_cast<int>(std::bit_width(bits)) - 4, 0);
    return static_cast<std::size_t>(shift) * 8 + (bits >> shift);
  }
};
WEIR_RECORD(Histogram, buckets, count, sum, max);

/// What became of the records. These are part of a checkpoint, so they go on across restores.
struct RecordCounts {
  std::uint64_t in = 0;  ///< Taken from upstream, or read by a source.
  std::uint64_t out = 0;
  std::uint64_t filtered = 0;
  std::uint64_t late = 0;
  std::uint64_t no_window = 0;
  std::uint64_t rejected = 0;
  std::uint64_t partly_late = 0;           ///< Used, but too late for some of their windows.
  std::uint64_t overlapping_sessions = 0;  ///< Opened where a forgotten session of their key may lie.

  std::uint64_t used() const { return in - filtered - late - no_window - rejected; }
  void merge(const RecordCounts& other);
};
WEIR_RECORD(RecordCounts, in, out, filtered, late, no_window, rejected, partly_late, overlapping_sessions);

/// One end of a connection between two actors.
struct ChannelMetrics {
  std::string peer;
  std::uint32_t instance = 0;
  std::uint64_t records = 0;
  std::uint32_t credits_used = 0;
  std::uint32_t credits = 0;
  std::optional<Timestamp> watermark;
  bool idle = false;
  bool ended = false;
  bool awaited = false;  ///< A checkpoint is waiting for this input's barrier.
};
WEIR_RECORD(ChannelMetrics, peer, instance, records, credits_used, credits, watermark, idle, ended, awaited);

struct SplitMetrics {
  std::string name;
  std::uint64_t records = 0;
  std::optional<Timestamp> watermark;
  std::optional<std::uint64_t> backlog;  ///< In the source's own unit: bytes of a file, messages of a topic.
  std::optional<Timestamp> quiet_since;  ///< On the wall clock.
  bool idle = false;
  bool ended = false;
  std::string position{};  ///< Only from `inspect`: where reading goes on, as --seek takes it.
};
WEIR_RECORD(SplitMetrics, name, records, watermark, backlog, quiet_since, idle, ended, position);

struct HotKey {
  std::string key;
  double share = 0;  ///< Of the actor's recent records, from a sample.
};
WEIR_RECORD(HotKey, key, share);

/// A record that was late or rejected.
struct RecentRow {
  bool late = false;
  Timestamp seen;     ///< On the wall clock.
  std::string where;  ///< For a rejected one: its place, such as a file and line.
  std::string cause;
  std::string text;  ///< Up to 500 bytes of it. Empty if its type has no description.
};
WEIR_RECORD(RecentRow, late, seen, where, cause, text);

/// Something wrong, in plain words.
struct Finding {
  std::string kind;
  std::string subject;
  std::string summary;
  std::string evidence;
  std::string remedy;
};
WEIR_RECORD(Finding, kind, subject, summary, evidence, remedy);

enum class Activity : std::uint8_t { starting, busy, idle, backpressured, finished };
WEIR_ENUM(Activity, starting, busy, idle, backpressured, finished);

/// One operator instance. Times of histograms are in milliseconds.
struct ActorMetrics {
  std::uint32_t instance = 0;
  /// The address of its process, in a job of several.
  std::string node;
  Activity activity = Activity::starting;
  RecordCounts records;
  std::uint64_t batches_in = 0;
  std::uint64_t batches_out = 0;
  std::uint32_t mailbox_depth = 0;
  std::uint32_t mailbox_peak = 0;
  std::uint32_t mailbox_bound = 0;
  double busy_seconds = 0;
  double idle_seconds = 0;
  double backpressured_seconds = 0;
  double alignment_seconds = 0;
  std::uint64_t checkpoint = 0;  ///< The last one that this actor has saved.
  std::optional<Timestamp> watermark;
  std::optional<Timestamp> next_firing;  ///< The watermark that the earliest open window or timer needs.
  std::uint64_t open_windows = 0;
  std::uint64_t timers = 0;
  std::uint64_t state_memory_bytes = 0;
  std::uint64_t state_disk_bytes = 0;
  Histogram watermark_lag;
  Histogram lateness;          ///< How much more disorder each late record needed.
  Histogram partial_lateness;  ///< The same for the partly late, to reach all their windows.
  Histogram firing_delay;      ///< From a window's end to its firing, on the wall clock.
  std::vector<ChannelMetrics> inputs;
  std::vector<ChannelMetrics> outputs;
  std::vector<SplitMetrics> splits;
  std::vector<HotKey> hot_keys;
  std::vector<Finding> findings;
  std::map<std::string, std::uint64_t> counters;
  std::map<std::string, double> gauges;
  std::map<std::string, Histogram> histograms;
  double disk_seconds = 0;               ///< The part of `busy_seconds` that went into reading and spilling state.
  double longest_snapshot_seconds = 0;   ///< The longest that handing its state to a checkpoint has held it up.
  std::uint64_t waiting_records = 0;     ///< In a repeatable job: those that wait for their turn.
  std::uint64_t committed_records = 0;   ///< For a sink: how many of `records.out` a commit has covered.
  std::vector<RecentRow> recent_rows{};  ///< A sample of the latest, oldest first.
  /// For a source whose input ends: the share that it has read of what was left at its start.
  std::optional<double> progress{};
};
WEIR_RECORD(ActorMetrics, instance, node, activity, records, batches_in, batches_out, mailbox_depth, mailbox_peak,
            mailbox_bound, busy_seconds, idle_seconds, backpressured_seconds, alignment_seconds, checkpoint, watermark,
            next_firing, open_windows, timers, state_memory_bytes, state_disk_bytes, watermark_lag, lateness,
            partial_lateness, firing_delay, inputs, outputs, splits, hot_keys, findings, counters, gauges, histograms,
            disk_seconds, longest_snapshot_seconds, waiting_records, committed_records, recent_rows, progress);

/// Never reused within a run, and always rising. Each start or restart begins a new epoch.
struct CheckpointId {
  std::uint64_t epoch = 0;
  std::uint64_t number = 0;
  friend auto operator<=>(const CheckpointId&, const CheckpointId&) = default;
};
WEIR_RECORD(CheckpointId, epoch, number);

struct InputEdge {
  std::string from;
  /// Such as "results" or "late".
  std::string output;
  /// "direct", "rebalance", "keyed" or "broadcast".
  std::string route;
};
WEIR_RECORD(InputEdge, from, output, route);

struct OperatorMetrics {
  std::string name;
  std::string kind;
  std::string description;
  /// Whether its output has timestamps, and whether it acts on watermarks.
  bool timed = false;
  bool uses_watermarks = false;
  /// For a source with a fixed bound.
  std::optional<Duration> disorder;
  /// For sliding windows: how long before a record's last window its first can end.
  Duration window_overlap{0};
  std::vector<InputEdge> inputs;
  std::vector<ActorMetrics> actors;
  /// In a repeatable job, the records that it puts in order: "all", or "behind" their split's watermark. Else empty.
  std::string sorts{};
  /// What its splits' backlogs count: "bytes" or "messages". Empty if only the source knows.
  std::string backlog_unit{};

  /// The sum over its actors.
  RecordCounts records() const;
  /// The smallest among its actors that are still running; empty if one has none.
  std::optional<Timestamp> watermark() const;
};
WEIR_RECORD(OperatorMetrics, name, kind, description, timed, uses_watermarks, disorder, window_overlap, inputs, actors,
            sorts, backlog_unit);

struct CheckpointMetrics {
  CheckpointId id;
  Timestamp started;
  Duration duration{0};
  /// What this one wrote, and what a restore from it reads.
  std::uint64_t written_bytes = 0;
  std::uint64_t total_bytes = 0;
  bool unaligned = false;
  bool savepoint = false;
  bool in_progress = false;
  /// Empty unless it failed.
  std::string error;
};
WEIR_RECORD(CheckpointMetrics, id, started, duration, written_bytes, total_bytes, unaligned, savepoint, in_progress,
            error);

enum class JobState : std::uint8_t { starting, running, restarting, stopping, finished, stopped, failed };
WEIR_ENUM(JobState, starting, running, restarting, stopping, finished, stopped, failed);

/// A job at one moment.
struct JobMetrics {
  std::string name;
  JobState state = JobState::starting;
  Timestamp now;
  double uptime_seconds = 0;
  std::uint64_t restarts = 0;
  /// What caused the last restart, or the failure.
  std::string last_error;
  /// How many of the records read were read before this process started.
  std::uint64_t restored_records = 0;
  bool checkpointing = false;
  std::uint64_t checkpoints_completed = 0;
  std::uint64_t checkpoints_failed = 0;
  /// The latest few, oldest first.
  std::vector<CheckpointMetrics> checkpoints;
  /// The addresses of the processes that it runs on, the coordinator's first. Empty for a job of one process.
  std::vector<std::string> nodes;
  std::vector<OperatorMetrics> operators;
  bool repeatable = false;
  std::optional<Timestamp> last_error_at{};
  /// Rises with each restart and rescale. Counts go back to the checkpoint's then, so no rate should span two.
  std::uint64_t attempt = 0;
  /// What reached a sink as a result, and not as a late or rejected record; and how much of that is committed.
  std::uint64_t results = 0;
  std::uint64_t committed_results = 0;
  /// Up to 64 KiB of its SQL, without passwords.
  std::string sql{};
  /// A worker has only its own actors' figures. All are at `coordinator_page`, if the coordinator has --http.
  bool worker = false;
  std::string coordinator_page{};

  /// `in` is what the sources read and `out` what the sinks wrote; the others are sums over all operators.
  RecordCounts records() const;
  /// Throws Error if there is no operator of that name.
  const OperatorMetrics& at(std::string_view operator_name) const;
};
WEIR_RECORD(JobMetrics, name, state, now, uptime_seconds, restarts, last_error, restored_records, checkpointing,
            checkpoints_completed, checkpoints_failed, checkpoints, nodes, operators, repeatable, last_error_at,
            attempt, results, committed_results, sql, worker, coordinator_page);

namespace detail {

inline std::optional<Timestamp> known_time(Millis time) {
  return time == min_time || time == max_time ? std::nullopt : std::optional{timestamp(time)};
}

}  // namespace detail
}  // namespace weir
