#include "channels.hpp"

#include "operators/src/combiner.hpp"

namespace weir::detail {
namespace {

/// The edges that leave a vertex, as yet without their channels.
std::vector<OutgoingEdge> edges_leaving(const Graph& graph, std::size_t vertex) {
  std::vector<OutgoingEdge> edges;
  for (std::size_t target = vertex + 1; target < graph.vertices.size(); ++target) {
    for (const Edge& edge : graph.vertices[target].inputs) {
      if (edge.from.vertex == vertex) edges.push_back({.edge = &edge, .target = target});
    }
  }
  return edges;
}

/// The number that each sender gives its first channel on `edge`.
std::uint32_t first_number_at_sender(const Plan& plan, const Edge& edge) {
  std::uint32_t number = 0;
  for (const auto& earlier : edges_leaving(plan.graph(), edge.from.vertex)) {
    if (earlier.edge == &edge) break;
    number += plan.receivers(earlier.target, *earlier.edge);
  }
  return number;
}

/// The number that each instance of `target` gives its first channel on `edge`.
std::uint32_t first_number_at_receiver(const Plan& plan, std::size_t target, const Edge& edge) {
  std::uint32_t number = 0;
  for (const Edge& earlier : plan.graph().vertices[target].inputs) {
    if (&earlier == &edge) break;
    number += plan.senders(target, earlier);
  }
  return number;
}

}  // namespace

std::vector<IncomingChannel> channels_into(const Plan& plan, ActorId task) {
  const std::size_t vertex = plan.stage_of(task);
  const std::uint32_t instance = plan.instance_of(task);
  std::vector<IncomingChannel> channels;
  for (const Edge& edge : plan.graph().vertices[vertex].inputs) {
    const auto& upstream = plan.stages()[edge.from.vertex];
    const std::uint32_t first = first_number_at_sender(plan, edge);
    if (plan.one_to_one(vertex, edge)) {
      channels.push_back({&edge, upstream.first + instance, first});
      continue;
    }
    for (std::uint32_t sender = 0; sender < upstream.parallelism; ++sender)
      channels.push_back({&edge, upstream.first + sender, first + instance});
  }
  return channels;
}

std::vector<OutgoingEdge> edges_out_of(const Plan& plan, ActorId task) {
  const std::uint32_t instance = plan.instance_of(task);
  auto edges = edges_leaving(plan.graph(), plan.stage_of(task));
  for (auto& [edge, target, channels] : edges) {
    const auto& downstream = plan.stages()[target];
    const std::uint32_t first = first_number_at_receiver(plan, target, *edge);
    if (plan.one_to_one(target, *edge)) {
      channels.push_back({downstream.first + instance, first});
      continue;
    }
    for (std::uint32_t receiver = 0; receiver < downstream.parallelism; ++receiver)
      channels.push_back({downstream.first + receiver, first + instance});
  }
  return edges;
}

BatchContents contents_of(const Graph& graph, std::size_t vertex, const Edge& edge, bool combined) {
  if (!combined) return {graph.vertices[edge.from.vertex].ports[edge.from.port].type, edge.partitioner.get()};
  const auto& combining = graph.vertices[vertex].combining;
  if (!combining) throw_damaged_bytes();
  return {combining->type, &combining->partitioner};
}

}  // namespace weir::detail
