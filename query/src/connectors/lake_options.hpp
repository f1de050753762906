#pragma once

#include "connectors/files/src/lake_spec.hpp"
#include "query/src/formats/options.hpp"

namespace weir::detail::query {

/// Reads Flink's options for rolling, compaction and partition commits. It leaves the type, the format and the columns.
LakeSpec lake_spec_from(OptionReader& options, const std::string& path,
                        const std::vector<std::string>& partition_columns);

}  // namespace weir::detail::query
