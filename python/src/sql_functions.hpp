#pragma once

#include "host.hpp"
#include "query/src/functions/function.hpp"

namespace weir::detail::python {

/// From a weir._functions.Signature.
query::ScalarFunction sql_function_of(const Host& host, nb::handle signature);

}  // namespace weir::detail::python
