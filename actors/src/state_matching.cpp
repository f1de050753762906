#include "state_matching.hpp"

#include <fmt/format.h>

#include <set>

#include "operators/src/source_extension.hpp"
#include "saved_order.hpp"
#include "state/src/owner.hpp"
#include "wiring.hpp"

namespace weir::detail {
namespace {

bool holds_items(const SavedList& list) {
  if (list.name != order_list_name) return !list.items.empty();
  // But for records that wait, an operator's part in a repeatable job's order can be made anew.
  return std::ranges::any_of(list.items,
                             [](const std::string& item) { return !from_bytes<SavedOrder>(item).records.empty(); });
}

bool holds_state(const OperatorSnapshot& saved) {
  return std::ranges::any_of(saved.instances, [](const InstanceSnapshot& instance) {
    return !instance.files.empty() || !instance.in_flight.empty() || std::ranges::any_of(instance.lists, holds_items);
  });
}

bool holds_transactions(const OperatorSnapshot& saved) {
  const auto prepared = [](const SavedList& list) {
    return (list.name == prepared_list_name || list.name == unfinished_output_list_name) && !list.items.empty();
  };
  return saved.signature.starts_with("sink") && std::ranges::any_of(saved.instances, [&](const auto& instance) {
           return std::ranges::any_of(instance.lists, prepared);
         });
}

class StateMatcher {
public:
  StateMatcher(const Graph& graph, const std::vector<std::string>& names, bool allow_dropped_state)
      : graph_{graph}, names_{names}, allow_dropped_state_{allow_dropped_state}, matched_(names.size()) {}

  std::vector<const OperatorSnapshot*> match(const Manifest& start) {
    std::vector<const OperatorSnapshot*> homeless_output;
    for (const auto& saved : start.operators) {
      const auto vertex = static_cast<std::size_t>(std::ranges::find(names_, saved.name) - names_.begin());
      const bool named = vertex < names_.size();
      if (named && fits(vertex, saved)) matched_[vertex] = &saved;
      else if (holds_transactions(saved)) homeless_output.push_back(&saved);
      else if (holds_state(saved)) refuse_or_drop(saved, named ? &graph_.vertices[vertex] : nullptr);
    }
    for (const OperatorSnapshot* saved : homeless_output) find_sink_for(*saved);
    for (std::size_t vertex = 0; vertex < names_.size(); ++vertex) {
      check_kept_its_place(vertex);
      check_kept_its_statement(vertex);
    }
    return matched_;
  }

private:
  bool fits(std::size_t index, const OperatorSnapshot& saved) const {
    const Vertex& vertex = graph_.vertices[index];
    // With nothing prepared, a sink has only its counts and the records on their way to it, which fit any target.
    const bool free_to_change = (vertex.kind == "sink" || vertex.commits_for_sink) && !holds_transactions(saved);
    return vertex.signature == saved.signature && (free_to_change || same_owner(vertex.owner, saved.owner));
  }

  void drop_or_throw(const OperatorSnapshot& saved, const std::string& refusal) const {
    if (!allow_dropped_state_) throw Error{refusal};
    warn_once("discarding the state of " + quote(saved.name));
  }

  void refuse_or_drop(const OperatorSnapshot& saved, const Vertex* namesake) const {
    if (namesake == nullptr) {
      return drop_or_throw(
          saved,
          fmt::format("the checkpoint holds state for {0}, and the job has no operator of that name. Restore the name, "
                      "or pass --drop-state {0} to discard that state, or --allow-dropped-state for all such.",
                      quote(saved.name)));
    }
    if (namesake->signature != saved.signature) {
      throw Error{fmt::format(
          "{0} no longer fits its state: it was saved as \"{1}\" and is now \"{2}\". Change it back, or pass "
          "--drop-state {0} to start it afresh.",
          quote(saved.name), printable(saved.signature), printable(namesake->signature))};
    }
    drop_or_throw(saved,
                  fmt::format("{0} no longer fits its state: it was saved for {1} and is now for {2}. Change it back, "
                              "or pass --drop-state {0} to discard that state, or --allow-dropped-state for all such.",
                              quote(saved.name), owner_text(saved.owner), owner_text(namesake->owner)));
  }

  /// Unnamed sinks are numbered, so one that is added can take another's name.
  void find_sink_for(const OperatorSnapshot& saved) {
    for (std::size_t index = 0; index < names_.size() && !saved.owner.empty(); ++index) {
      const bool taken = matched_[index] != nullptr && holds_state(*matched_[index]);
      if (taken || graph_.vertices[index].owner != saved.owner) continue;
      matched_[index] = &saved;
      return;
    }
    const auto target = saved.owner.empty() ? "" : ", which wrote to " + owner_text(saved.owner);
    drop_or_throw(
        saved,
        fmt::format(
            "the checkpoint holds output that may not be committed yet, for the sink {}{}. This job has no "
            "such sink. Run it once with that sink and stop it, or pass --allow-dropped-state to discard that output.",
            quote(saved.name), target));
  }

  /// Two unnamed operators of one kind that change places also change names, and only their inputs show it.
  void check_kept_its_place(std::size_t index) const {
    const Vertex& vertex = graph_.vertices[index];
    const OperatorSnapshot* saved = matched_[index];
    const bool named_by_place = vertex.name.empty() && vertex.kind != "sink" && !vertex.commits_for_sink;
    if (!named_by_place || saved == nullptr || !holds_state(*saved) || fed_as(index, *saved)) return;
    for (std::size_t other = 0; other < names_.size(); ++other) {
      const bool alike = graph_.vertices[other].name.empty() && graph_.vertices[other].signature == vertex.signature;
      const bool has_own_state = matched_[other] != nullptr && fed_as(other, *matched_[other]);
      if (!alike || has_own_state || !fed_as(other, *saved)) continue;
      throw Error{
          fmt::format("the state of {0} seems to belong to the operator that is now called {1}. An unnamed operator "
                      "is called by its place in the job, so give that one .name({0}), and the other a name of its "
                      "own. To start it afresh instead, pass --drop-state {0}.",
                      quote(saved->name), quote(names_[other]))};
    }
  }

  /// Like steps of statements that write one table are numbered, so a statement that is put first takes their names.
  void check_kept_its_statement(std::size_t index) const {
    const OperatorSnapshot* saved = matched_[index];
    if (saved == nullptr || saved->origin.empty() || saved->origin == graph_.vertices[index].origin) return;
    const auto other = std::ranges::find(graph_.vertices, saved->origin, &Vertex::origin);
    if (other == graph_.vertices.end() || !holds_state(*saved)) return;
    throw Error{fmt::format(
        "the state of {0} belongs to the step that is now called {1}. Keep the statements that write "
        "one table in their order, and put new ones after them. Or pass --drop-state {0} to start it afresh.",
        quote(saved->name), quote(other->name))};
  }

  bool fed_as(std::size_t vertex, const OperatorSnapshot& saved) const {
    return match_wiring(graph_, names_, vertex, saved, LostFields::drop).has_value();
  }

  const Graph& graph_;
  const std::vector<std::string>& names_;
  bool allow_dropped_state_;
  std::vector<const OperatorSnapshot*> matched_;
};

/// A source of today's job, and the splits that were saved under its name.
struct SourceAndSplits {
  std::string name;
  std::unique_ptr<AnySource> source;
  std::set<std::string> saved;
  /// For a user's source, which cannot be asked about one split.
  std::set<std::string> listed;

  bool reads(const std::string& split) const {
    const SourceExtension* extension = source->runtime_extension();
    return extension != nullptr ? extension->reads(split) : listed.contains(split);
  }

  std::optional<std::string> split_lost_to(const SourceAndSplits& other) const {
    for (const auto& split : saved) {
      if (!other.saved.contains(split) && !reads(split) && other.reads(split)) return split;
    }
    return std::nullopt;
  }
};

}  // namespace

std::vector<const OperatorSnapshot*> match_state(const Graph& graph, const std::vector<std::string>& names,
                                                 const Manifest& start, bool allow_dropped_state) {
  return StateMatcher{graph, names, allow_dropped_state}.match(start);
}

bool may_have_been_renamed(const Graph& graph, const std::vector<std::string>& names, std::size_t vertex,
                           const Manifest& start) {
  const Vertex& unnamed = graph.vertices[vertex];
  if (!unnamed.name.empty()) return false;
  const auto is_numbered = [&](std::string_view name) {
    if (!name.starts_with(unnamed.kind)) return false;
    name.remove_prefix(unnamed.kind.size());
    return name.empty() || (name.starts_with('-') && name.find_first_not_of("0123456789", 1) == std::string::npos);
  };
  if (std::ranges::count_if(names, is_numbered) !=
      std::ranges::count_if(start.operators, is_numbered, &OperatorSnapshot::name))
    return true;
  const OperatorSnapshot* namesake = start.find(names[vertex]);
  const bool other_owner = namesake != nullptr && !namesake->owner.empty() && namesake->owner != unnamed.owner;
  return other_owner && std::ranges::count(graph.vertices, namesake->owner, &Vertex::owner) > 0;
}

void check_sources_kept_their_splits(const Graph& graph, const std::vector<std::string>& names,
                                     const std::vector<const OperatorSnapshot*>& saved) {
  std::vector<SourceAndSplits> sources;
  for (std::size_t vertex = 0; vertex < names.size(); ++vertex) {
    if (!graph.vertices[vertex].source) continue;
    auto& entry = sources.emplace_back(SourceAndSplits{names[vertex], graph.vertices[vertex].source()});
    if (saved[vertex] == nullptr) continue;
    for (const auto& split : saved_splits(*saved[vertex])) entry.saved.insert(split.name);
  }
  if (sources.size() < 2) return;
  for (auto& entry : sources) {
    if (entry.saved.empty() || entry.source->runtime_extension() != nullptr) continue;
    for (auto& split : entry.source->splits({})) entry.listed.insert(std::move(split));
  }
  for (const auto& one : sources) {
    for (const auto& other : sources) {
      const auto split = one.split_lost_to(other);
      // Users' sources may well give their splits the same names, so for them only an exchange is a sign.
      if (!split || (other.source->runtime_extension() == nullptr && !other.split_lost_to(one))) continue;
      throw Error{
          fmt::format("the checkpoint has a position in {0} for the source {1}, but {2} reads that now, so its "
                      "records would come again. An unnamed source is called by its place in the job: put the "
                      "sources back in their order, or give the one that reads {0} .name({1}). To read it again all "
                      "the same, pass --drop-state {1}.",
                      quote(*split), quote(one.name), quote(other.name))};
    }
  }
}

}  // namespace weir::detail
