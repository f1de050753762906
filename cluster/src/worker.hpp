#pragma once

#include "actors/src/attempt.hpp"

namespace weir::detail {

/// Serves one coordinator after another until the job ends or this node is told to stop, and returns which it was.
/// Throws Error if the job fails or this node is refused.
JobState run_worker(const Graph& graph, const Options& options, const Environment& environment, JobBoard& board);

}  // namespace weir::detail
