#include "wiring.hpp"

#include <fmt/format.h>

#include "operators/src/combiner.hpp"

namespace weir::detail {
namespace {

/// One input. Its text is the type's, between two others.
struct Wire {
  std::string before;
  const RecordType& type;
  std::string_view after;
};

std::vector<Wire> wires_of(const Graph& graph, const std::vector<std::string>& names, std::size_t vertex) {
  std::vector<Wire> wires;
  for (const auto& edge : graph.vertices[vertex].inputs) {
    const auto& port = graph.vertices[edge.from.vertex].ports[edge.from.port];
    const auto route = static_cast<int>(edge.from.route);
    wires.push_back(
        {fmt::format("{}<{}/{}/{}:", edge.input, names[edge.from.vertex], port.name, route), port.type, ";"});
  }
  if (const auto& combining = graph.vertices[vertex].combining) wires.push_back({"", combining->type, ""});
  return wires;
}

}  // namespace

std::string wiring_of(const Graph& graph, const std::vector<std::string>& names, std::size_t vertex) {
  std::string text;
  for (const Wire& wire : wires_of(graph, names, vertex))
    text.append(wire.before).append(wire.type.text()).append(wire.after);
  return text;
}

std::vector<std::string> input_shapes_of(const Graph& graph, std::size_t vertex) {
  std::vector<std::string> shapes;
  for (const Wire& wire : wires_of(graph, std::vector<std::string>(graph.vertices.size()), vertex))
    shapes.push_back(wire.type.info != nullptr ? saved_shape_of(*wire.type.info) : "");
  return shapes;
}

std::optional<InputMigrations> match_wiring(const Graph& graph, const std::vector<std::string>& names,
                                            std::size_t vertex, const OperatorSnapshot& saved, LostFields lost_fields) {
  std::string_view rest = saved.wiring;
  const auto skip = [&](std::string_view text) {
    const bool found = rest.starts_with(text);
    if (found) rest.remove_prefix(text.size());
    return found;
  };
  InputMigrations migrations;
  for (const Wire& wire : wires_of(graph, names, vertex)) {
    // A sink may gain inputs after its old ones, whose channels then keep their numbers.
    if (rest.empty() && graph.vertices[vertex].kind == "sink") break;
    const std::size_t index = migrations.size();
    auto& migration = migrations.emplace_back();
    // A window may gain partials, of which none was in flight.
    if (rest.empty() && index == graph.vertices[vertex].inputs.size()) break;
    if (!skip(wire.before)) return std::nullopt;
    if (wire.type.info == nullptr) {
      if (!skip(wire.type.text()) || !skip(wire.after)) return std::nullopt;
      continue;
    }
    try {
      const auto shape = index < saved.input_shapes.size() ? saved.input_shapes[index] : Shape::take_text(rest).bytes();
      if (index < saved.input_shapes.size() && !skip(shape_text(shape))) return std::nullopt;
      migration.emplace(shape, *wire.type.info, "a record in flight", lost_fields);
    } catch (const Error&) {
      return std::nullopt;
    }
    if (!migration->changes_values()) migration.reset();
    if (!skip(wire.after)) return std::nullopt;
  }
  if (!rest.empty()) return std::nullopt;
  return migrations;
}

std::string migrate_batch(std::string_view batch, const Migration& migration) {
  std::string migrated;
  const std::size_t count = take_count(batch);
  put_length(migrated, count);
  for (std::size_t i = 0; i < count; ++i) migration.apply(batch, migrated);
  return migrated.append(batch);
}

}  // namespace weir::detail
