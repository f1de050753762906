#pragma once

#include "custom_formats.hpp"
#include "formats/src/file_encoder.hpp"
#include "partition_names.hpp"
#include "weir/detail/time_zone.hpp"
#include "weir/files.hpp"

// The sink of files, with all that C++, SQL and Python can ask of it.

namespace weir::detail {

/// One level of folders.
struct PartitionColumn {
  std::string name;
  /// Appends a record's value, or returns false for NULL. It may throw ValueError. Each instance has its own copy.
  std::function<bool(Batch& records, std::size_t index, std::string& text)> text_of;
};

/// When a partition is complete, and gets an empty file that says so.
struct SuccessRule {
  std::string file_name = "_SUCCESS";
  /// By the clock, the delay counts from the partition's first record.
  TimeDomain domain = TimeDomain::event;
  Millis delay = 0;
  /// The last event time of a partition that the columns' values show. It may throw ValueError with a clause.
  std::function<Millis(std::span<const PartitionValue> values)> time_of;
};

struct LakeSpec {
  /// Absolute.
  std::string folder;
  RecordType type;
  /// Called for each instance.
  std::function<OutputFormat()> make_format;

  TimePartition time_partition = TimePartition::none;
  TimeZone zone;
  std::vector<PartitionColumn> columns;
  std::string null_name{hive_null_name};
  std::optional<SuccessRule> success;

  /// As in LakeOptions.
  std::uint64_t roll_bytes = LakeOptions{}.roll_bytes;
  Millis roll_after = 0;
  /// A file that has had no record for so long ends at the next checkpoint.
  Millis roll_when_idle = max_time;
  bool compact = false;

  /// Whether the instances' files are committed by one further instance.
  bool has_committer() const { return compact || success.has_value(); }
  /// Whether a partition that is due then is complete.
  bool has_come(Millis due, const OperatorContext& context) const;
};

/// All but the type, the format and the columns. Throws UsageError.
LakeSpec lake_spec_of(const std::string& path, const LakeOptions& options);
Codec codec_of(const LakeOptions& options);
/// For Parquet or Avro.
TypedOutput typed_output_of(const LakeOptions& options);

BuiltInSink::Factory lake_sinks(LakeSpec spec);
/// As `directory`, for a caller that brings its own format of text. `extension` has its dot.
BuiltInSink directory_in_own_format(const std::string& path, MakeEncoder make, std::string extension);

}  // namespace weir::detail
