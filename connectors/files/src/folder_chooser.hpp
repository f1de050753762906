#pragma once

#include "lake_spec.hpp"

namespace weir::detail {

/// Says which folder each record belongs in.
class FolderChooser {
public:
  /// `spec` outlives it.
  explicit FolderChooser(const LakeSpec& spec) : spec_{spec}, columns_{spec.columns} {}

  bool has_partitions() const { return !columns_.empty() || spec_.time_partition != TimePartition::none; }
  /// Such as "/dt=2024-01-31/region=north". It is valid until the next call. Throws ValueError with a clause.
  const std::string& folder_of(Batch& records, std::size_t index);
  /// When the last such folder is due for its mark. Throws in the same way.
  Millis due_time(Millis now) const;

private:
  void choose_period(Millis time);

  const LakeSpec& spec_;
  std::vector<PartitionColumn> columns_;
  std::string folder_;
  std::string value_;
  /// The day or hour of the last record, on the zone's wall clock.
  Millis period_start_ = 0;
  Millis period_end_ = 0;
  std::string period_folder_;
};

}  // namespace weir::detail
