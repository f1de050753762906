#pragma once

#include "work.hpp"

namespace weir::detail::query {

/// Has the scans of a job's pruned plans read only the fields of ROWs that are used, where the connector can. Such a
/// scan gets a table with narrower types, which is added to the inputs of the work.
void prune_nested_fields(std::vector<Rel>& relations, std::vector<Work>& job);

}  // namespace weir::detail::query
