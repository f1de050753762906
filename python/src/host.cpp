#include "host.hpp"

#include "core/src/function_error.hpp"
#include "values.hpp"

namespace weir::detail::python {

void Host::add(Dynamic& out, nb::handle value) const { add_object(out, value, may_pickle_); }

Dynamic Host::pack(nb::handle value) const {
  // Growing a string costs more than copying it once. It is moved out, since packing may run code that packs.
  thread_local Dynamic spare;
  Dynamic built = std::move(spare);
  built.bytes.clear();
  add(built, value);
  Dynamic packed = built;
  spare = std::move(built);
  return packed;
}

nb::object Host::unpack(DynamicView value) const { return to_object(value, may_pickle_); }

void Host::fail(const nb::python_error& error) const {
  const nb::object noted = note_failure_(error.value());
  const auto message = nb::cast<std::string>(noted[0]);
  if (nb::cast<bool>(noted[1])) throw TransientError{message};
  if (nb::cast<bool>(noted[2])) throw FunctionError{message};
  throw Error{message};
}

}  // namespace weir::detail::python
