#include "step_names.hpp"

#include <fmt/format.h>

namespace weir::detail::query {
namespace {

std::string join_meaning(const Relation& relation) {
  const Joining& join = *relation.as<Joining>();
  std::vector<std::string> names = relation.inputs[0]->names();
  std::ranges::copy(relation.inputs[1]->names(), std::back_inserter(names));
  const std::string whole = describe_step(relation);
  std::string text = whole.substr(0, whole.find(" ON "));
  for (std::size_t i = 0; i < join.null_matches.size(); ++i)
    text += fmt::format("{}{} = {}", i == 0 ? " ON " : " AND ", expression_text(join.keys[0][i], names),
                        expression_text(join.keys[1][i], names));
  return text;
}

}  // namespace

bool same_step(const Relation& a, const Relation& b) {
  if (a.step.index() != b.step.index() ||
      !std::ranges::equal(a.columns, b.columns, {}, &Attribute::type, &Attribute::type))
    return false;
  // A description leaves out some of these, and shortens constants.
  if (a.as<Constants>() != nullptr || a.as<Matching>() != nullptr) return &a == &b;
  if (const auto* scan = a.as<Scan>()) return scan->table == b.as<Scan>()->table;
  if (const auto* calc = a.as<Calc>())
    return same(calc->filter, b.as<Calc>()->filter) && std::ranges::equal(calc->values, b.as<Calc>()->values, same);
  if (const auto* join = a.as<Joining>(); join != nullptr && !same(join->condition, b.as<Joining>()->condition))
    return false;
  return describe_step(a, /*by_number=*/true) == describe_step(b, /*by_number=*/true);
}

bool same_plan(const Relation& a, const Relation& b) {
  return same_step(a, b) &&
         std::ranges::equal(a.inputs, b.inputs, [](const Rel& x, const Rel& y) { return same_plan(*x, *y); });
}

std::string meaning_of(const Relation& relation) {
  if (relation.as<Joining>() != nullptr) return join_meaning(relation);
  const std::string whole = describe_step(relation);
  return whole.substr(0, whole.find(": "));
}

std::vector<std::string> owner_of_state(const StepSetup& setup) {
  const Relation& relation = *setup.relation;
  const Joining* const join = relation.as<Joining>();
  std::string text = join != nullptr ? join_meaning(relation) : describe_step(relation);
  // All but an aggregate keep whole rows.
  const bool aggregates = relation.as<Grouping>() != nullptr || relation.as<SessionGrouping>() != nullptr;
  for (std::size_t input = 0; !aggregates && input < setup.inputs.size(); ++input)
    text += " of " + schema_of(*relation.inputs[input])->text();
  if (setup.retracts) text += ", with retractions";
  if (setup.at_end) text += ", at the end";
  return {text};
}

std::string origin_of(const Work& work, const std::string& meaning) {
  std::string text = work.target + meaning;
  for_each_step(work.relation, [&](const Rel& step) { text += describe_step(*step); });
  return fmt::format("{:016x}", hash_bytes(text));
}

std::string caption_of_source(const Relation& scan, bool declared) {
  const StoredTable& table = *scan.as<Scan>()->table;
  std::vector<std::string> names;
  names.reserve(table.fields.size());
  for (const auto& stored : table.fields) names.push_back(stored.field.name);
  const std::string text = fmt::format("{} ({})", describe_step(scan), fmt::join(scan.names(), ", "));
  return table.watermark && declared ? text + " WATERMARK AS " + expression_text(table.watermark, names) : text;
}

}  // namespace weir::detail::query
