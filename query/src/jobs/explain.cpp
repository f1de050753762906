#include <fmt/format.h>

#include "work.hpp"

namespace weir::detail::query {
namespace {

struct Growth {
  std::string_view what;
  /// Besides a time to live. Empty if there is none.
  std::string_view cure;
  bool ttl_helps = true;
};

bool keeps_values(const std::vector<AggregateCall>& calls, bool retracts) {
  return std::ranges::any_of(calls, [&](const AggregateCall& call) {
    return call.distinct || (retracts && call.function.extreme != 0) || call.function.keeps_values;
  });
}

std::optional<Growth> growth_of(const Relation& relation) {
  const bool retracts = std::ranges::any_of(relation.inputs, [](const Rel& input) { return input->updating; });
  if (const auto* step = relation.as<Grouping>(); step != nullptr && !step->window_end) {
    constexpr std::string_view cure = "Group by a window";
    if (keeps_values(step->calls, retracts)) return Growth{"the values of every group", cure};
    if (!step->keys.empty()) return Growth{"every group", cure};
  } else if (const auto* join = relation.as<Joining>(); join != nullptr && join->kind == Joining::Kind::regular) {
    return Growth{"every row of both sides", "Bound the two times against each other, or join by window"};
  } else if (const auto* rank = relation.as<Ranking>(); rank != nullptr && !rank->window_end) {
    if (retracts || !rank->partition.empty())
      return Growth{retracts ? "every row" : "the top of every partition", "Partition by a window"};
  } else if (const auto* over = relation.as<Over>(); over != nullptr && (!over->preceding || over->by_rows)) {
    if (!over->partition.empty() || (!over->preceding && keeps_values(over->calls, false)))
      return Growth{"something of every partition", "Give the frame a RANGE"};
  } else if (const auto* match = relation.as<Matching>(); match != nullptr && !match->within) {
    return Growth{"every match that is not complete", "Add WITHIN to the pattern", /*ttl_helps=*/false};
  } else if (relation.as<Normalizing>() != nullptr) {
    return Growth{"the row of every key", "Have the keys that are done with deleted"};
  }
  return std::nullopt;
}

/// Empty if its state stays within bounds.
std::string growth_note(const Relation& relation, const ScriptSettings& settings) {
  const auto growth = growth_of(relation);
  if (!growth || (growth->ttl_helps && settings.ttl > 0)) return {};
  return fmt::format("keeps {} for ever. {}{}.", growth->what, growth->cure,
                     growth->ttl_helps ? ", or SET 'table.exec.state.ttl'" : "");
}

void explain_step(std::string& out, const Relation& relation, const ScriptSettings& settings, std::size_t depth) {
  const std::string indent(2 * depth, ' ');
  const std::string columns =
      relation.as<Scan>() != nullptr ? fmt::format(" ({})", fmt::join(relation.names(), ", ")) : "";
  out += indent + printable(describe_step(relation) + columns) + (relation.updating ? "  [updates]\n" : "\n");
  if (const std::string note = growth_note(relation, settings); !note.empty()) out += indent + "! It " + note + '\n';
  for (const Rel& input : relation.inputs) explain_step(out, *input, settings, depth + 1);
}

}  // namespace

std::string explain(const std::vector<Work>& job) {
  std::string text;
  for (const Work& work : job) {
    if (work.sink) text += "INSERT INTO " + printable(work.target) + '\n';
    explain_step(text, *prune({work.relation}, /*keep_late_rows=*/false)[0], work.settings, work.sink ? 1 : 0);
  }
  return text;
}

std::vector<std::string> growth_warnings(const Work& work) {
  std::vector<std::string> warnings;
  for_each_step(work.relation, [&](const Rel& relation) {
    const std::string note = growth_note(*relation, work.settings);
    if (note.empty()) return;
    bool endless = false;
    for_each_step(relation, [&](const Rel& below) {
      endless = endless || (below->as<Scan>() != nullptr && !work.inputs.at(below->as<Scan>()->table.get())->ends);
    });
    if (endless) warnings.push_back(relation->place.point_out(quote(describe_step(*relation)) + ' ' + note));
  });
  return warnings;
}

}  // namespace weir::detail::query
