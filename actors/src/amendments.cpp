#include "amendments.hpp"

#include <fmt/format.h>

#include "operators/src/source_extension.hpp"
#include "plan.hpp"
#include "saved_order.hpp"

namespace weir::detail {
namespace {

/// Records in flight stay, as they belong to the operator's input. `successor` is the vertex of its name, if any.
void drop_all_state(OperatorSnapshot& op, const Vertex* successor) {
  for (InstanceSnapshot& instance : op.instances) {
    std::erase_if(instance.lists, [](const SavedList& list) { return list.name != order_list_name; });
    // These are parts of its windows, and may not fit the new ones.
    std::erase_if(instance.in_flight, [](const InFlight& item) { return item.kind == InFlight::Kind::partials; });
    instance.tables.clear();
    instance.files.clear();
    instance.notes.clear();
  }
  op.owner.clear();
  op.origin.clear();
  if (successor != nullptr) op.signature = successor->signature;
}

/// False if there is no such state.
bool drop_one_state(OperatorSnapshot& op, const std::string& name) {
  bool found = false;
  for (InstanceSnapshot& instance : op.instances) {
    found = std::erase_if(instance.lists, [&](const SavedList& list) { return list.name == name; }) > 0 || found;
    if (std::ranges::count(instance.tables, name, &TableShape::name) == 0) continue;
    found = true;
    instance.notes[std::string{dropped_table_note} + name] = {};
    instance.notes.erase("aggregate of " + name);
  }
  return found;
}

/// Names may hold slashes themselves.
void drop_state(Manifest& start, const Graph& graph, const std::string& target) {
  const auto names = check_and_name(graph);
  const auto refuse_sink = [](const OperatorSnapshot& op) {
    if (!op.signature.starts_with("sink")) return;
    throw Error{
        fmt::format("--drop-state: {} is a sink, whose state is output that would be lost. If the job no "
                    "longer has it, --allow-dropped-state discards that.",
                    quote(op.name))};
  };
  if (const auto op = std::ranges::find(start.operators, target, &OperatorSnapshot::name);
      op != start.operators.end()) {
    refuse_sink(*op);
    const auto index = static_cast<std::size_t>(std::ranges::find(names, target) - names.begin());
    return drop_all_state(*op, index < names.size() ? &graph.vertices[index] : nullptr);
  }
  for (OperatorSnapshot& op : start.operators) {
    if (target.starts_with(op.name + '/') && drop_one_state(op, target.substr(op.name.size() + 1)))
      return refuse_sink(op);
  }
  throw Error{fmt::format("--drop-state: the checkpoint has no operator or state {}. `weir inspect` lists them.",
                          quote(target))};
}

struct FoundSplit {
  std::size_t source;
  std::string* saved;
  /// What the flag has after the split's name.
  std::string position;
};

/// A name and a position may both hold an equals sign, so the checkpoint's names decide where the flag is cut.
std::vector<FoundSplit> splits_named(Manifest& start, const std::vector<std::string>& operators,
                                     const std::string& flag) {
  std::vector<FoundSplit> found;
  for (OperatorSnapshot& op : start.operators) {
    const auto source = static_cast<std::size_t>(std::ranges::find(operators, op.name) - operators.begin());
    if (!op.wiring.empty() || source == operators.size()) continue;
    for (InstanceSnapshot& instance : op.instances) {
      const auto list = std::ranges::find(instance.lists, split_list_name, &SavedList::name);
      for (std::size_t i = 0; list != instance.lists.end() && i < list->items.size(); ++i) {
        const std::string name = from_bytes<SavedSplit>(list->items[i]).name + '=';
        for (const std::string& spelling : {name, fmt::format("{}:{}", op.name, name)}) {
          if (flag.starts_with(spelling)) found.push_back({source, &list->items[i], flag.substr(spelling.size())});
        }
      }
    }
  }
  return found;
}

void seek(Manifest& start, const Graph& graph, const std::string& flag) {
  const auto found = splits_named(start, check_and_name(graph), flag);
  if (found.empty() || !graph.vertices[found[0].source].source) {
    throw Error{fmt::format(
        "--seek: {} is not SPLIT=POSITION for a split in the checkpoint. `weir inspect` lists them.", quote(flag))};
  }
  if (found.size() > 1) throw Error{"--seek: several sources have that split. Write SOURCE:SPLIT=POSITION."};
  auto split = from_bytes<SavedSplit>(*found[0].saved);
  const auto source = graph.vertices[found[0].source].source();
  const SourceExtension* const extension = source->runtime_extension();
  split.position = extension != nullptr ? extension->position_at(split, found[0].position) : found[0].position;
  split.ended = false;
  *found[0].saved = to_bytes(split);
}

}  // namespace

std::vector<std::string> amend(Manifest& start, const Graph& graph, const Options& options) {
  // One that is no longer given is forgotten, so that a later incident can use it again.
  const auto applied = std::exchange(start.amendments, {});
  std::vector<std::string> lines;
  const auto apply_once = [&](const std::string& flag, FunctionRef<void()> apply) {
    const bool is_new = std::ranges::count(applied, flag) == 0;
    if (is_new && (start.operators.empty() || start.finished))
      throw Error{printable(flag) + " needs the checkpoint or savepoint of a job that has not finished."};
    if (is_new) apply();
    start.amendments.push_back(flag);
    lines.push_back(printable(flag) + (is_new ? " is applied" : " was applied before, and is ignored"));
  };
  for (const std::string& target : options.drop_state)
    apply_once("--drop-state " + target, [&] { drop_state(start, graph, target); });
  for (const std::string& flag : options.seek) apply_once("--seek " + flag, [&] { seek(start, graph, flag); });
  return lines;
}

}  // namespace weir::detail
