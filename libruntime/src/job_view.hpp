#pragma once

#include "actors/src/graph.hpp"

namespace weir::detail {

/// How long something must have lasted before it is worth a word.
inline constexpr Duration patience{2000};

Duration between(Timestamp earlier, Timestamp later);

/// A job's metrics, with the settings that a remedy has to fit.
struct JobView {
  const JobMetrics& metrics;
  const Graph& graph;
  /// On this node.
  std::uint32_t threads;

  /// `op` is one of `metrics`.
  const Vertex& vertex_of(const OperatorMetrics& op) const {
    return graph.vertices[static_cast<std::size_t>(&op - metrics.operators.data())];
  }
  Language language_of(const OperatorMetrics& op) const { return graph.language_of(vertex_of(op)); }
};

/// Visits the operators upstream of `op`, each once, as far as `visit` returns true.
void walk_upstream(const JobMetrics& job, const OperatorMetrics& op, FunctionRef<bool(const OperatorMetrics&)> visit);

/// In this attempt.
double records_received(const ActorMetrics& actor);
double records_received(const OperatorMetrics& op);

}  // namespace weir::detail
