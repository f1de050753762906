#pragma once

#include "query/src/functions/aggregate.hpp"
#include "weir/detail/erased_functions.hpp"

namespace weir::detail::query {

ScalarFunction scalar_function_of(const std::string& name, const ErasedFunction& function);
AggregateFunction aggregate_function_of(const std::string& name, const ErasedAggregate& aggregate);

}  // namespace weir::detail::query
