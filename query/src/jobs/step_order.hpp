#pragma once

#include "actors/src/graph.hpp"
#include "query/src/operators/operators.hpp"

namespace weir::detail::query {

/// Notes if one of the values differs from run to run, or depends on the very moment at which it is computed.
void note_obstacle(OrderTraits& order, const Exprs& values);

/// What a step needs for its final table to be the same on every run.
OrderTraits order_of_step(const StepSetup& setup);

}  // namespace weir::detail::query
