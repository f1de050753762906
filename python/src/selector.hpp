#pragma once

#include "host.hpp"

namespace weir::detail::python {

/// Picks something from a record: a field, what a function gives, a tuple of such, or the record itself.
class Selector {
public:
  /// From a field's name, a function, a tuple, or None for the record.
  Selector(const Host& host, nb::handle what);

  bool calls_python() const;
  /// Throws Error if the record lacks a field.
  void add(Dynamic& out, DynamicView record) const;
  Dynamic operator()(DynamicView record) const {
    Dynamic picked;
    add(picked, record);
    return picked;
  }

private:
  Host host_;
  std::optional<std::string> field_;
  Object function_;
  std::optional<std::vector<Selector>> parts_;
};

}  // namespace weir::detail::python
