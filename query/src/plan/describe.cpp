#include <fmt/format.h>

#include "relation.hpp"

namespace weir::detail::query {
namespace {

struct StepDescriber {
  const Relation& relation;
  /// Of all inputs' columns.
  std::vector<std::string> names;

  /// The items after a keyword, or nothing if there are none.
  template <class Items>
  std::string clause(std::string_view keyword, const Items& items) const {
    std::vector<std::string> parts;
    parts.reserve(items.size());
    for (const auto& item : items) parts.push_back(text(item));
    return parts.empty() ? "" : fmt::format("{}{}", keyword, fmt::join(parts, ", "));
  }

  std::string text(std::size_t column) const { return names[column]; }
  std::string text(const Expr& value) const { return expression_text(value, names); }
  std::string text(const Exprs& row) const { return clause("(", row) + ')'; }
  std::string text(const SortKey& key) const {
    return names[key.column] + (key.descending ? " DESC" : "") +
           (key.nulls_first == key.descending ? " NULLS HIGH" : "");
  }
  std::string text(const AggregateCall& call) const { return call_text(call, names); }
  std::string window(std::optional<std::size_t> end) const {
    return end ? relation.inputs[0]->columns[*end].window->text() + ' ' : "";
  }

  std::string operator()(const Scan& scan) const { return "FROM " + scan.table->name.text; }
  std::string operator()(const Constants& constants) const { return "VALUES" + clause(" ", constants.rows); }
  std::string operator()(const Calc& calc) const {
    return "SELECT" + clause(" ", calc.values) +
           (conjuncts_of(calc.filter).empty() ? "" : " WHERE " + text(calc.filter));
  }
  std::string operator()(const Union&) const { return "UNION ALL"; }
  std::string operator()(const ClockTime& clock) const { return "PROCTIME " + text(clock.column); }
  std::string operator()(const Windowing& windows) const {
    return windows.shape->text() + " OF " + text(windows.time) + clause(" PARTITION BY ", windows.partition);
  }
  std::string operator()(const Grouping& group) const {
    return window(group.window_end) + (group.keys.empty() ? "GROUP ALL" : clause("GROUP BY ", group.keys)) +
           clause(": ", group.calls);
  }
  std::string operator()(const PartialGrouping& group) const {
    return "PARTIAL " + (*this)(group.windows) + clause(" GROUP BY ", group.keys) + clause(": ", group.calls);
  }
  std::string operator()(const SessionGrouping& group) const {
    return (*this)(group.windows) + clause(": ", group.calls);
  }
  std::string operator()(const Over& over) const {
    const std::string frame = over.preceding ? fmt::format(" {} PRECEDING", *over.preceding) : "";
    return "OVER" + clause(" PARTITION BY ", over.partition) + clause(" ORDER BY ", over.order) +
           (over.by_rows ? " ROWS" : " RANGE") + frame + clause(": ", over.calls);
  }
  std::string operator()(const Ranking& rank) const {
    return fmt::format("{}{} {} TO {}{}{}{}", window(rank.window_end), rank.later_first ? "LAST" : "TOP", rank.from + 1,
                       rank.to, clause(" PARTITION BY ", rank.partition), clause(" ORDER BY ", rank.order),
                       rank.with_rank ? ": ROW_NUMBER" : "");
  }
  std::string operator()(const Sorting& sort) const {
    return sort.order.empty() ? "FINAL TABLE" : clause("ORDER BY ", sort.order);
  }
  std::string operator()(const Joining& join) const {
    constexpr std::array kinds{"", "INTERVAL ", "WINDOW ", "TEMPORAL ", "LOOKUP "};
    constexpr std::array types{"", "LEFT ", "RIGHT ", "FULL ", "SEMI ", "ANTI "};
    return fmt::format("{}{}JOIN ON {}", types[static_cast<std::size_t>(join.type)],
                       kinds[static_cast<std::size_t>(join.kind)], text(join.condition));
  }
  std::string operator()(const Unnesting& unnest) const {
    return (unnest.keeps_empty ? "LEFT UNNEST " : "UNNEST ") + text(unnest.column) +
           (unnest.with_ordinality ? " WITH ORDINALITY" : "");
  }
  std::string operator()(const Matching& match) const {
    std::string pattern;
    for (const PatternStep& step : match.pattern)
      pattern += fmt::format(" {}{{{},{}}}", step.variable.text, step.least,
                             step.most == PatternStep::any_number ? "" : std::to_string(step.most));
    return "MATCH" + pattern + clause(" PARTITION BY ", match.partition) + clause(" ORDER BY ", match.order);
  }
  std::string operator()(const Normalizing& normalize) const { return clause("LATEST BY ", normalize.key); }
};

}  // namespace

std::string call_text(const AggregateCall& call, std::span<const std::string> names) {
  return fmt::format("{}({}{}){}", call.function.name, call.distinct ? "DISTINCT " : "",
                     call.argument ? names[*call.argument] : "*", call.filter ? " FILTER " + names[*call.filter] : "");
}

std::string describe_step(const Relation& relation, bool by_number) {
  StepDescriber describer{relation};
  for (const Rel& input : relation.inputs) {
    for (const Attribute& column : input->columns)
      describer.names.push_back(by_number ? fmt::format("#{}", describer.names.size()) : column.name);
  }
  return std::visit(describer, relation.step);
}

}  // namespace weir::detail::query
