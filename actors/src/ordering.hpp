#pragma once

#include "graph.hpp"
#include "operators/src/source_order.hpp"

namespace weir::detail {

/// What one vertex does for a repeatable job's order. Without --repeatable that is nothing.
struct Ordering {
  struct Input {
    /// Which records it needs places for.
    Placing placing = Placing::none;
    /// Between it and its sources are only operators that pass records on.
    bool raw = false;
    /// The label in the places at which those sources' watermark rises.
    std::string rise_label;
    /// What it adds to each path, if its upstream has other such edges.
    std::string branch;
  };

  /// Which records it holds until their turn.
  Placing sorts = Placing::none;
  /// One for each edge.
  std::vector<Input> inputs;
  /// For each port, which of its records get places.
  std::vector<Placing> ports;
  /// It has no keys to divide the order by, so it runs as one instance.
  bool single = false;

  Placing output() const { return ports.empty() ? Placing::none : std::ranges::max(ports); }
};

/// Works out the least that each vertex must do. It depends on the graph alone, and so is the same at any parallelism.
/// Throws UsageError for a job that cannot be repeatable.
std::vector<Ordering> plan_ordering(const Graph& graph, const std::vector<std::string>& names, bool repeatable);

}  // namespace weir::detail
