#pragma once

#include "relation.hpp"

// Each of these makes a step, and rewrites as it does: filters move towards the sources, neighbouring projections are
// fused, and a join or ranking gets its cheapest kind. So what is known of a relation's columns is always final.
namespace weir::detail::query {

Rel make_calc(const Rel& input, const Expr& filter, const Exprs& values, const std::vector<std::string>& names);
inline Rel project(const Rel& input, const Exprs& values, const std::vector<std::string>& names) {
  return make_calc(input, truth(true), values, names);
}
Rel keep_columns(const Rel& input, const Columns& columns);
Rel filter_rows(const Rel& input, const Expr& condition);
/// The input with a column for each value that is not one yet, and where each value is.
std::pair<Rel, Columns> with_columns(const Rel& input, const Exprs& values);

/// The first step below that is no Calc, and all those above it as one.
std::pair<Rel, Calc> as_one_calc(const Rel& relation);

/// The inputs have the same types.
Rel make_union(std::vector<Rel> inputs);
/// Gives the input itself unless the column is a processing time.
Rel on_the_clock(const Rel& input, std::size_t time);
Rel make_windowing(Rel input, Windowing windowing, const Place& place);
Rel make_grouping(const Rel& input, Grouping grouping, const Place& place);
Rel make_over(const Rel& input, Over over, const Place& place);
Rel make_ranking(const Rel& input, Ranking ranking, const Place& place);
Rel make_sorting(Rel input, Sorting sorting, const Place& place);
Rel make_unnesting(const Rel& input, Unnesting unnesting);

Rel make_join(Rel left, Rel right, JoinType type, const Expr& condition, const Place& place);
/// The right side as it was at each left row's `time`.
Rel make_temporal_join(const Rel& left, const Rel& right, JoinType type, const Expr& condition, std::size_t time,
                       const Place& place);
/// Null if the condition cannot go into the join.
Rel filter_join(const Relation& join, const Expr& condition);

/// Whether the rows are in order of a time that the watermark follows.
bool follows_time(const Relation& input, const std::vector<SortKey>& order);

/// Leaves out the columns that nothing uses, and has all scans of a table read the same fields.
/// With `keep_late_rows`, a step that drops late rows gets them whole.
std::vector<Rel> prune(const std::vector<Rel>& results, bool keep_late_rows);
bool drops_late_rows(const Relation& relation);

}  // namespace weir::detail::query
