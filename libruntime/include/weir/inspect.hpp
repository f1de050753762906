// Looking into a checkpoint or savepoint without running its job.
#pragma once

#include "weir/metrics.hpp"

namespace weir {

/// One state that an operator declared.
struct SavedState {
  std::string name;
  /// Such as "string -> {count: int64}".
  std::string type;
  /// For state that is not keyed.
  std::optional<std::uint64_t> items;
};
WEIR_RECORD(SavedState, name, type, items);

/// One operator in a checkpoint, over all its instances.
struct SavedOperator {
  std::string name;
  std::string description;
  std::uint64_t parallelism = 0;
  std::optional<Timestamp> watermark;
  RecordCounts records;
  std::uint64_t file_bytes = 0;
  std::vector<SavedState> states;
  /// A source's splits, each with how far it has been read.
  std::vector<SplitMetrics> splits;
};
WEIR_RECORD(SavedOperator, name, description, parallelism, watermark, records, file_bytes, states, splits);

/// What a checkpoint or savepoint holds.
struct SavedJob {
  std::string name;
  std::uint32_t format_version = 0;
  CheckpointId id;
  Timestamp taken;
  bool savepoint = false;
  bool finished = false;
  bool unaligned = false;
  std::vector<SavedOperator> operators;
};
WEIR_RECORD(SavedJob, name, format_version, id, taken, savepoint, finished, unaligned, operators);

/// Describes a savepoint, or a folder's newest checkpoint, after checking every file of it. Throws Error if one is
/// damaged.
SavedJob inspect(const std::string& path);

}  // namespace weir
