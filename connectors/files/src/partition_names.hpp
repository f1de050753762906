#pragma once

#include <optional>
#include <string>
#include <vector>

// Folders named as Hive names them, as in region=north.

namespace weir::detail {

inline constexpr std::string_view hive_null_name = "__HIVE_DEFAULT_PARTITION__";
inline constexpr std::string_view flink_null_name = "__DEFAULT_PARTITION__";

/// Appends a column's name or a value, escaped so that it is part of one folder's name and is not taken for NULL.
void append_escaped(std::string& folder, std::string_view text, std::string_view null_name = hive_null_name);

struct PartitionValue {
  std::string column;
  /// Unset for NULL.
  std::optional<std::string> value;
};

/// From the folders that a file lies in. Of two with one column, the inner stands.
std::vector<PartitionValue> partition_values_in(std::string_view path, std::string_view null_name = flink_null_name);

}  // namespace weir::detail
