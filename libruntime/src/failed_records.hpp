#pragma once

#include "actors/src/graph.hpp"

namespace weir::detail {

/// Returns the job with a sink in `folder` for the records on which its functions throw. With no folder it is the same.
Graph with_failed_output(const Graph& job, const std::string& folder);

}  // namespace weir::detail
