#include "selector.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "formats/src/dynamic_text.hpp"
#include "formats/src/value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail::python {

Selector::Selector(const Host& host, nb::handle what) : host_{host} {
  if (nb::isinstance<nb::str>(what)) {
    field_ = nb::cast<std::string>(what);
  } else if (nb::isinstance<nb::tuple>(what)) {
    parts_.emplace();
    for (const nb::handle part : what) parts_->emplace_back(host, part);
  } else {
    function_ = Object{what};
  }
}

bool Selector::calls_python() const {
  return function_ || (parts_ && std::ranges::any_of(*parts_, &Selector::calls_python));
}

void Selector::add(Dynamic& out, DynamicView record) const {
  if (field_) {
    try {
      out.add(field_of(record, *field_));
    } catch (const ValueError& error) {
      throw Error{"a record " + error.cause + '.'};
    }
  } else if (function_) {
    host_.run([&] { host_.add(out, function_(host_.unpack(record))); });
  } else if (parts_) {
    const std::size_t opened = out.open(DynamicType::tuple);
    for (const Selector& part : *parts_) part.add(out, record);
    out.close(opened);
  } else {
    out.add(record);
  }
}

}  // namespace weir::detail::python
