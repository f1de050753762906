#pragma once

#include "actors/src/graph.hpp"
#include "query/src/operators/operators.hpp"

namespace weir::detail::query {

/// What a step needs for its final table to be the same on every run.
OrderTraits order_of_step(const StepSetup& setup);

}  // namespace weir::detail::query
