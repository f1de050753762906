#include "amendments.hpp"

#include <fmt/format.h>

#include "operators/src/source_extension.hpp"
#include "plan.hpp"
#include "saved_order.hpp"

namespace weir::detail {
namespace {

/// It hears its inputs' watermarks again as soon as they start.
void forget_watermark(OperatorSnapshot& op) {
  for (InstanceSnapshot& instance : op.instances) {
    instance.watermark = min_time;
    instance.firing = false;
    for (ValveInput& input : instance.inputs) input.mark = min_time;
  }
}

/// Steps without keyed state would otherwise tell of the old watermark again. Those with some keep theirs, so that no
/// window fires twice.
void forget_watermarks_behind(Manifest& start, const Graph& graph, const std::vector<std::string>& names,
                              std::size_t dropped) {
  std::set<std::size_t> forgotten{dropped};
  for (std::size_t index = dropped + 1; index < names.size(); ++index) {
    const auto has_forgotten = [&](const Edge& edge) { return forgotten.contains(edge.from.vertex); };
    const auto op = std::ranges::find(start.operators, names[index], &OperatorSnapshot::name);
    if (std::ranges::none_of(graph.vertices[index].inputs, has_forgotten)) continue;
    if (op != start.operators.end() && !op->instances.front().tables.empty()) continue;
    if (op != start.operators.end()) forget_watermark(*op);
    forgotten.insert(index);
  }
}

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
  forget_watermark(op);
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
    forget_watermarks_behind(start, graph, names, index);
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

/// Returns where the split stood.
std::string seek(Manifest& start, const Graph& graph, const std::string& flag) {
  const auto found = splits_named(start, check_and_name(graph), flag);
  if (found.empty() || !graph.vertices[found[0].source].source) {
    throw Error{fmt::format(
        "--seek: {} is not SPLIT=POSITION for a split in the checkpoint. `weir inspect` lists them.", quote(flag))};
  }
  if (found.size() > 1) throw Error{"--seek: several sources have that split. Write SOURCE:SPLIT=POSITION."};
  auto split = from_bytes<SavedSplit>(*found[0].saved);
  const auto source = graph.vertices[found[0].source].source();
  const SourceExtension* const extension = source->runtime_extension();
  std::string former = extension != nullptr ? extension->position_text(split.position) : split.position;
  split.position = extension != nullptr ? extension->position_at(split, found[0].position) : found[0].position;
  split.ended = false;
  *found[0].saved = to_bytes(split);
  return former;
}

}  // namespace

std::vector<std::string> amend(Manifest& start, const Graph& graph, const Options& options) {
  // One that is no longer given is forgotten, so that a later incident can use it again.
  const auto applied = std::exchange(start.amendments, {});
  std::vector<std::string> lines;
  // `apply` returns what more there is to say.
  const auto apply_once = [&](const std::string& flag, FunctionRef<std::string()> apply) {
    start.amendments.push_back(flag);
    if (std::ranges::count(applied, flag) > 0) {
      return warn_once(printable(flag) +
                       " was applied before, and is ignored. To apply it again, first run the job once without it.");
    }
    if (start.finished) throw Error{printable(flag) + " cannot change a job that has finished."};
    if (start.operators.empty())
      throw Error{printable(flag) + " needs a checkpoint or savepoint, and there is none yet."};
    lines.push_back(printable(fmt::format("{} is applied{}", flag, apply())));
  };
  for (const std::string& target : options.drop_state) {
    apply_once("--drop-state " + target, [&] {
      drop_state(start, graph, target);
      return std::string{};
    });
  }
  for (const std::string& flag : options.seek) {
    apply_once("--seek " + flag, [&] {
      return fmt::format(". The checkpoint was at {}, and all between the two is passed over or read again.",
                         seek(start, graph, flag));
    });
  }
  return lines;
}

}  // namespace weir::detail
