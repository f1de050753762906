#pragma once

#include "graph.hpp"
#include "state/src/snapshot.hpp"
#include "weir/options.hpp"

namespace weir::detail {

/// Applies --drop-state and --seek to what a job starts from, and notes them there so that a rerun leaves them out.
/// Returns a line on each. Throws Error for one that names nothing in it.
std::vector<std::string> amend(Manifest& start, const Graph& graph, const Options& options);

}  // namespace weir::detail
