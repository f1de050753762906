#pragma once

#include <nanobind/stl/string.h>

#include "core/src/dynamic.hpp"
#include "interpreter.hpp"
#include "weir/detail/type_info.hpp"

// Python's values as Dynamic ones, and back. All of it needs the GIL, and throws nb::python_error.
namespace weir::detail::python {

/// Once, before the rest.
void import_value_types();

void add_object(Dynamic& out, nb::handle value, bool may_pickle = false);
nb::object to_object(DynamicView value, bool may_unpickle = false);

/// In UTC. The earliest and latest times are the earliest and latest datetimes.
nb::object to_datetime(Millis time);

}  // namespace weir::detail::python
