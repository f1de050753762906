#pragma once

#include "relation.hpp"

// Cheaper plans for a Grouping by windows, in which rows are not copied for each window or held until it closes. Each
// gives the same columns as the grouping, or null if that does not lend itself to it.
namespace weir::detail::query {

/// A Grouping of the windows of a PartialGrouping, so that few rows cross the shuffle. Its state is the grouping's.
Rel with_partial_grouping(const Relation& grouped);
/// A Calc of a SessionGrouping.
Rel as_session_grouping(const Relation& grouped);

}  // namespace weir::detail::query
