#pragma once

#include "core/src/dynamic.hpp"
#include "interpreter.hpp"

namespace weir::detail::python {

/// What all of one run's Python code has in common. Cheap to copy.
class Host {
public:
  /// `note_failure` keeps an exception for `run` to raise again, and returns a line about it and whether it is
  /// transient.
  Host(nb::handle note_failure, bool may_pickle) : note_failure_{note_failure}, may_pickle_{may_pickle} {}

  /// Does `work` with the GIL. A Python exception becomes the Error that fails the job.
  template <class Work>
  auto run(Work work) const {
    const Gil gil;
    try {
      return work();
    } catch (const nb::python_error& error) {
      fail(error);
    }
  }

  // These need the GIL, and throw nb::python_error.

  void add(Dynamic& out, nb::handle value) const;
  Dynamic pack(nb::handle value) const;
  nb::object unpack(DynamicView value) const;
  nb::object unpack(const Dynamic& value) const { return unpack(value.view()); }

private:
  [[noreturn]] void fail(const nb::python_error& error) const;

  Object note_failure_;
  bool may_pickle_;
};

}  // namespace weir::detail::python
