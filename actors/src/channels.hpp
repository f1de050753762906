#pragma once

#include "plan.hpp"

// An edge is made of channels, one for each pair of a sending and a receiving task. Each end numbers its channels from
// 0, edge by edge. Checkpoints hold the receivers' numbers, so this order must not change.
namespace weir::detail {

/// A channel as its receiver sees it.
struct IncomingChannel {
  const Edge* edge = nullptr;
  ActorId sender = 0;
  std::uint32_t number_at_sender = 0;
};

/// A channel as its sender sees it.
struct OutgoingChannel {
  ActorId receiver = 0;
  std::uint32_t number_at_receiver = 0;
};

struct OutgoingEdge {
  const Edge* edge = nullptr;
  /// The vertex that it leads to.
  std::size_t target = 0;
  std::vector<OutgoingChannel> channels;
};

/// Both are in the order of the task's own numbers.
std::vector<IncomingChannel> channels_into(const Plan& plan, ActorId task);
std::vector<OutgoingEdge> edges_out_of(const Plan& plan, ActorId task);

/// What a batch on an edge holds, and how its keys are found. The partitioner is null unless the edge is keyed.
struct BatchContents {
  const RecordType& type;
  const Partitioner* partitioner;
};

/// The edge's records or, if `combined`, the partials of `vertex`'s combiner. Throws Error if it has no combiner.
BatchContents contents_of(const Graph& graph, std::size_t vertex, const Edge& edge, bool combined);

}  // namespace weir::detail
