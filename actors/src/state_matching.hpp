#pragma once

#include "graph.hpp"
#include "state/src/snapshot.hpp"

namespace weir::detail {

/// Finds each vertex's saved state, or null if it starts empty. It goes by name, and checks that the state belongs to
/// what now has that name. Throws an Error that says how to go on if state would be lost or misread.
std::vector<const OperatorSnapshot*> match_state(const Graph& graph, const std::vector<std::string>& names,
                                                 const Manifest& start, bool allow_dropped_state);

/// Throws an Error if a source would go on with splits that another source now reads. It may block.
void check_sources_kept_their_splits(const Graph& graph, const std::vector<std::string>& names,
                                     const std::vector<const OperatorSnapshot*>& saved);

/// Whether an unnamed operator's name may have been another's when `start` was taken. One that is added or removed
/// renumbers the others of its kind.
bool may_have_been_renamed(const Graph& graph, const std::vector<std::string>& names, std::size_t vertex,
                           const Manifest& start);

}  // namespace weir::detail
