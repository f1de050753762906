#pragma once

#include "core/src/dynamic.hpp"
#include "weir/detail/type_info.hpp"

namespace weir::detail::python {

/// Adds one of Weir's own C++ values. A record becomes a map, an enum its name, and a string that is no UTF-8 bytes.
void add_described(Dynamic& out, const TypeInfo& type, const void* value);

template <class T>
Dynamic to_dynamic(const T& value) {
  Dynamic made;
  add_described(made, type_info<T>(), &value);
  return made;
}

}  // namespace weir::detail::python
