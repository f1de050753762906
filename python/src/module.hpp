#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "interpreter.hpp"
#include "weir/text_format.hpp"
#include "weir/time.hpp"

// The module weir._native. python/weir/_native.pyi describes it, and only the package itself uses it.
namespace weir::detail::python {

// Each is a file.
void bind_graph(nb::module_& module);
void bind_instance(nb::module_& module);
void bind_sources(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_windows(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_sinks(nb::module_& module);
void bind_arrow_table(nb::module_& module);
void bind_sql(nb::module_& module);
void bind_running(nb::module_& module);

/// Reads the attributes of a Python object. One that is None leaves its target as it is. Times are milliseconds.
class Attributes {
public:
  explicit Attributes(nb::handle object) : object_{object} {}

  template <class T>
  const Attributes& read(const char* name, T& target) const {
    const nb::object value = object_.attr(name);
    if (value.is_none()) return *this;
    if constexpr (std::same_as<T, Duration> || std::same_as<T, std::optional<Duration>>)
      target = Duration{nb::cast<Millis>(value)};
    else if constexpr (std::is_enum_v<T>) target = static_cast<T>(nb::cast<int>(value));
    else if constexpr (std::same_as<T, char>) target = nb::cast<std::string>(value)[0];
    else if constexpr (std::same_as<T, Object>) target = Object{value};
    else target = nb::cast<T>(value);
    return *this;
  }

  template <class T>
  T get(const char* name) const {
    T value{};
    read(name, value);
    return value;
  }

private:
  nb::handle object_;
};

/// From a weir._formats.Spelling.
TextFormat text_format_of(nb::handle spelling);

}  // namespace weir::detail::python
