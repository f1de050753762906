#pragma once

#include "weir/core/metrics.hpp"
#include "weir/state/snapshot.hpp"

namespace weir {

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

  /// The sum over its actors.
  RecordCounts records() const;
  /// The smallest among its actors that are still running; empty if one has none.
  std::optional<Timestamp> watermark() const;
};
WEIR_RECORD(OperatorMetrics, name, kind, description, timed, uses_watermarks, disorder, window_overlap, inputs, actors);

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

/// A job at one moment. docs/metrics.md explains each figure.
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

  /// `in` is what the sources read and `out` what the sinks wrote; the others are sums over all operators.
  RecordCounts records() const;
  /// Throws Error if there is no operator of that name.
  const OperatorMetrics& at(std::string_view operator_name) const;
};
WEIR_RECORD(JobMetrics, name, state, now, uptime_seconds, restarts, last_error, restored_records, checkpointing,
            checkpoints_completed, checkpoints_failed, checkpoints, nodes, operators);

}  // namespace weir
