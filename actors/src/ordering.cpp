#include "ordering.hpp"

#include <fmt/format.h>

namespace weir::detail {
namespace {

/// What is known of a stream before any operator sorts for it.
struct StreamNature {
  bool raw = false;
  /// None of its records is behind the watermark.
  bool punctual = false;
  /// Some come of rejected records, of which a reader does not tell where they stood.
  bool unplaced = false;
  /// Whether all of its sources are read first, or none.
  bool of_tables = false;
  bool of_streams = false;
};

class OrderPlanner {
public:
  OrderPlanner(const Graph& graph, const std::vector<std::string>& names, std::vector<Ordering>& plan)
      : graph_{graph}, names_{names}, plan_{plan} {}

  void plan() {
    for (std::size_t index = 0; index < plan_.size(); ++index) {
      refuse_obstacle(index);
      natures_.push_back(nature_of_results(graph_.vertices[index]));
    }
    for (std::size_t index = plan_.size(); index-- > 0;) plan_vertex(index);
    number_branches();
  }

private:
  void refuse_obstacle(std::size_t index) const {
    const Vertex& vertex = graph_.vertices[index];
    const char* const obstacle = vertex.order.obstacle != nullptr ? vertex.order.obstacle : vertex.time.use_of_clock();
    if (obstacle == nullptr) return;
    throw UsageError{fmt::format("{} {}, so the job cannot be --repeatable. Change that, or leave the flag out.",
                                 quote(names_[index]), obstacle)};
  }

  StreamNature nature_of(const Edge& edge) const {
    const Vertex& upstream = graph_.vertices[edge.from.vertex];
    const StreamNature results = natures_[edge.from.vertex];
    if (edge.from.port == 0) return results;
    return {.unplaced = results.unplaced || upstream.source || upstream.kind == "sink",
            .of_tables = results.of_tables,
            .of_streams = results.of_streams};
  }

  bool all_inputs(const Vertex& vertex, bool StreamNature::*trait) const {
    return std::ranges::all_of(vertex.inputs, [&](const Edge& edge) { return nature_of(edge).*trait; });
  }

  StreamNature nature_of_results(const Vertex& vertex) const {
    if (vertex.inputs.empty()) return {.raw = true, .of_tables = vertex.read_first, .of_streams = !vertex.read_first};
    const bool passes = vertex.order.need == OrderNeed::passes;
    return {.raw = passes && all_inputs(vertex, &StreamNature::raw),
            .punctual = vertex.order.punctual || (passes && all_inputs(vertex, &StreamNature::punctual)),
            .unplaced = std::ranges::any_of(vertex.inputs, [&](const Edge& edge) { return nature_of(edge).unplaced; }),
            .of_tables = all_inputs(vertex, &StreamNature::of_tables),
            .of_streams = all_inputs(vertex, &StreamNature::of_streams)};
  }

  /// Only a source knows which records are behind. Those of a table come first, whatever its watermark.
  bool knows_what_is_behind(const Vertex& vertex) const {
    if (!all_inputs(vertex, &StreamNature::of_tables) && !all_inputs(vertex, &StreamNature::of_streams)) return false;
    return std::ranges::all_of(vertex.inputs, [&](const Edge& edge) {
      return nature_of(edge).raw || (nature_of(edge).punctual && !vertex.order.merges_windows);
    });
  }

  Placing sorting_of(std::size_t index) const {
    const Vertex& vertex = graph_.vertices[index];
    const bool places_all = plan_[index].output() == Placing::all;
    switch (vertex.order.need) {
      case OrderNeed::passes: {
        // The watermark of a union is the lowest of its parts', and only a sorter can tell when that rises.
        const bool joins_watermarks = vertex.inputs.size() > 1 && !natures_[index].raw;
        return places_all && joins_watermarks ? Placing::all : Placing::none;
      }
      case OrderNeed::nothing: {
        const bool sees_the_order = vertex.users_sink && vertex.parallelism == 1 && !natures_[index].unplaced;
        return places_all || sees_the_order ? Placing::all : Placing::none;
      }
      case OrderNeed::lateness: return places_all || !knows_what_is_behind(vertex) ? Placing::all : Placing::behind;
      default: return Placing::all;
    }
  }

  /// Those downstream have been planned, so its ports are known.
  void plan_vertex(std::size_t index) {
    const Vertex& vertex = graph_.vertices[index];
    if (vertex.inputs.empty()) return;
    Ordering& own = plan_[index];
    own.sorts = sorting_of(index);
    own.single = own.sorts == Placing::all &&
                 std::ranges::none_of(vertex.inputs, [](const Edge& edge) { return edge.from.route == Route::keyed; });
    const Placing needed = vertex.order.need == OrderNeed::passes ? own.output() : own.sorts;
    if (needed == Placing::all && natures_[index].unplaced) {
      throw UsageError{
          fmt::format("{} depends on the order of its records, and rejected records have no place in it. "
                      "For --repeatable, only map, filter and write them.",
                      quote(names_[index]))};
    }
    for (std::size_t i = 0; i < vertex.inputs.size(); ++i) {
      const Edge& edge = vertex.inputs[i];
      const bool raw = nature_of(edge).raw;
      own.inputs[i] = {.placing = needed == Placing::behind && !raw ? Placing::none : needed,
                       .raw = raw,
                       .rise_label = bare_label(place_byte::rise, nature_of(edge).of_tables)};
      Placing& port = plan_[edge.from.vertex].ports[edge.from.port];
      port = std::max(port, own.inputs[i].placing);
    }
  }

  /// A record that goes several ways may meet itself again. It takes them in the order in which they were composed.
  void number_branches() {
    std::vector<std::vector<Ordering::Input*>> readers(plan_.size());
    for (std::size_t index = 0; index < plan_.size(); ++index) {
      for (std::size_t i = 0; i < plan_[index].inputs.size(); ++i) {
        Ordering::Input& input = plan_[index].inputs[i];
        if (input.placing != Placing::none) readers[graph_.vertices[index].inputs[i].from.vertex].push_back(&input);
      }
    }
    for (const auto& branches : readers) {
      for (std::size_t number = 0; branches.size() > 1 && number < branches.size(); ++number)
        branches[number]->branch = {place_byte::record, static_cast<char>(number >> 8), static_cast<char>(number)};
    }
  }

  const Graph& graph_;
  const std::vector<std::string>& names_;
  std::vector<Ordering>& plan_;
  /// Of each vertex's first port.
  std::vector<StreamNature> natures_;
};

}  // namespace

std::vector<Ordering> plan_ordering(const Graph& graph, const std::vector<std::string>& names, bool repeatable) {
  std::vector<Ordering> plan(graph.vertices.size());
  for (std::size_t index = 0; index < plan.size(); ++index) {
    plan[index].inputs.resize(graph.vertices[index].inputs.size());
    plan[index].ports.resize(graph.vertices[index].ports.size());
  }
  if (repeatable) OrderPlanner{graph, names, plan}.plan();
  return plan;
}

}  // namespace weir::detail
