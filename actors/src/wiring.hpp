#pragma once

#include "core/src/migration.hpp"
#include "graph.hpp"
#include "state/src/snapshot.hpp"

// How a vertex is joined to those that feed it. Records in flight can be restored only into the same wiring.
namespace weir::detail {

/// A vertex's inputs with their record types, as text.
std::string wiring_of(const Graph& graph, const std::vector<std::string>& names, std::size_t vertex);

/// The shape of each input's records, and then that of the partials if there is a combiner.
std::vector<std::string> input_shapes_of(const Graph& graph, std::size_t vertex);

/// In the same order: how saved records become today's. Unset where they are right as they are.
using InputMigrations = std::vector<std::optional<Migration>>;

/// Nothing if the vertex has other inputs than were saved, or types that their records cannot be migrated to.
std::optional<InputMigrations> match_wiring(const Graph& graph, const std::vector<std::string>& names,
                                            std::size_t vertex, const OperatorSnapshot& saved, LostFields lost_fields);

/// Migrates the records of an encoded batch.
std::string migrate_batch(std::string_view batch, const Migration& migration);

}  // namespace weir::detail
