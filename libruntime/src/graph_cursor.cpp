#include "weir/detail/graph_cursor.hpp"

#include <fmt/format.h>

#include "actors/src/graph.hpp"
#include "weir/instance_context.hpp"

namespace weir::detail {

Cursor::Cursor(std::shared_ptr<Graph> graph, std::vector<Origin> origins)
    : graph_{std::move(graph)}, origins_{std::move(origins)} {}
Cursor::Cursor(const Cursor& other) = default;
Cursor& Cursor::operator=(const Cursor& other) = default;
Cursor::~Cursor() = default;

Cursor Cursor::add(const std::shared_ptr<Graph>& graph, Vertex vertex) {
  graph->vertices.push_back(std::move(vertex));
  return {graph, {{graph->vertices.size() - 1}}};
}

void Cursor::feed(Vertex& vertex, std::size_t input, const std::shared_ptr<const Partitioner>& partitioner) const {
  for (auto origin : origins_) {
    if (partitioner) origin.route = Route::keyed;
    vertex.inputs.push_back({origin, input, partitioner});
  }
}

Cursor Cursor::then(Vertex vertex, const std::shared_ptr<const Partitioner>& partitioner) const {
  feed(vertex, 0, partitioner);
  vertex.timed = vertex.timed || timed();
  return add(graph_, std::move(vertex));
}

void Cursor::require_same_job(const Cursor& other) const {
  if (graph_ != other.graph_) throw UsageError{"streams of two different jobs cannot be combined."};
}

Cursor Cursor::merged(const Cursor& other) const {
  require_same_job(other);
  Cursor both = *this;
  both.origins_.insert(both.origins_.end(), other.origins_.begin(), other.origins_.end());
  return both;
}

Cursor Cursor::routed(Route route) const {
  Cursor changed = *this;
  for (auto& origin : changed.origins_) origin.route = route;
  return changed;
}

Cursor Cursor::port(std::size_t index) const {
  Cursor other = *this;
  for (auto& origin : other.origins_) origin = {origin.vertex, index};
  return other;
}

Cursor Cursor::side_port(std::string_view name, const RecordType& type) const {
  if (producer().kind != "process")
    throw UsageError{"side() must follow process(): only a process function has side outputs."};
  auto& ports = producer().ports;
  const auto index = static_cast<std::size_t>(std::ranges::find(ports, name, &PortSpec::name) - ports.begin());
  if (index == ports.size()) ports.push_back({std::string{name}, type});
  else if (index == 0 || !ports[index].type.same_as(type))
    throw UsageError{"another output is already named " + quote(name) + '.'};
  return port(index);
}

Cursor Cursor::rejected_by_sink() const {
  // The first port's records would be counted as written.
  auto& ports = producer().ports;
  if (ports.empty()) ports = {{"results", record_type<None>()}, {"rejected", record_type<BadRecord>()}};
  return port(1);
}

bool Cursor::carries_retractions() const {
  return std::ranges::any_of(
      origins_, [&](Origin origin) { return origin.port == 0 && graph_->vertices[origin.vertex].retracts; });
}

bool Cursor::may_carry_retractions() const {
  const auto may_retract = [&](Origin origin) {
    return origin.port == 0 && graph_->vertices[origin.vertex].may_retract;
  };
  return carries_retractions() || std::ranges::any_of(origins_, may_retract);
}

bool Cursor::timed() const {
  return std::ranges::all_of(origins_, [&](Origin origin) {
    const Vertex& vertex = graph_->vertices[origin.vertex];
    return vertex.timed && !((vertex.source || vertex.kind == "sink") && origin.port > 0);
  });
}

void Cursor::require_timestamps(std::string_view what) const {
  if (!timed())
    throw UsageError{
        fmt::format("{} needs event time, and its stream has no timestamps. Pass weir::event_time(...) to read(), or "
                    "call assign_time().",
                    what)};
}

bool Cursor::is_history_then_live() const {
  return origins_.size() == 2 && origins_[1].vertex == origins_[0].vertex + 1 &&
         graph_->vertices[origins_[1].vertex].follows_history;
}

Vertex& Cursor::producer() const {
  if (origins_.size() != 1 && !is_history_then_live())
    throw UsageError{
        "a union is not an operator, so it has no name, parallelism or side output. Set them on its parts."};
  return graph_->vertices[origins_.front().vertex];
}

void Cursor::set_name(std::string name) const {
  if (name.empty()) throw UsageError{"an operator's name must not be empty."};
  producer().name = std::move(name);
}

void Cursor::set_owner(std::vector<std::string> owner) const { producer().owner = std::move(owner); }

void Cursor::describe(const std::string& meaning) const { producer().signature += "; " + meaning; }

void Cursor::set_parallelism(std::uint32_t parallelism) const {
  if (parallelism < 1 || parallelism > key_groups)
    throw UsageError{
        fmt::format("a parallelism of {} is out of range. It must be from 1 to {}.", parallelism, key_groups)};
  producer().parallelism = parallelism;
  if (is_history_then_live()) graph_->vertices[origins_[1].vertex].parallelism = parallelism;
}

void Cursor::set_read_first() const {
  Vertex& source = producer();
  if (is_history_then_live())
    throw UsageError{"read_first() is for one source, and not for a history and its live one."};
  if (source.source()->traits().discovery)
    throw UsageError{"read_first() needs a source that ends, or the other sources would never start."};
  source.read_first = true;
}

}  // namespace weir::detail
