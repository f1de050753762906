#pragma once

#include "actors/src/attempt.hpp"

namespace weir::detail {

/// Says what a start from `start` would do with each state, in lines. It makes one instance of each operator, so that
/// those declare their state, and starts none. Throws the Error that the start would.
std::vector<std::string> rehearse_start(const Graph& graph, const Options& options, const Environment& environment,
                                        const StoredCheckpoint& start);

}  // namespace weir::detail
