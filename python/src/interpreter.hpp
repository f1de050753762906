#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <memory>

#include "weir/detail/function_ref.hpp"

// How Weir's threads enter Python, and how Python's threads wait for Weir.
//
// Records are plain bytes, so only a user's own code needs the GIL. No thread waits for another while it holds that.
namespace weir::detail::python {

namespace nb = nanobind;

/// Holds the GIL, on any thread. Within `python_turn` it stays held until the turn ends.
class Gil {
public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil();

private:
  bool releases_ = false;
};

/// For Vertex::around_turn.
void python_turn(FunctionRef<void()> turn);

/// For a thread that holds the GIL.
void without_gil(FunctionRef<void()> work);

/// A reference that any thread may copy or drop. Using it needs the GIL.
class Object {
public:
  Object() = default;
  /// None makes an empty one.
  explicit Object(nb::handle object);

  explicit operator bool() const { return held_ != nullptr; }
  nb::handle get() const { return held_.get(); }

  /// Throws nb::python_error.
  template <class... Arguments>
  nb::object operator()(const Arguments&... arguments) const {
    const std::array<nb::object, sizeof...(Arguments)> objects{nb::cast(arguments)...};
    std::array<PyObject*, sizeof...(Arguments)> pointers{};
    for (std::size_t i = 0; i < objects.size(); ++i) pointers[i] = objects[i].ptr();
    return call(pointers.data(), pointers.size());
  }
  nb::object call(PyObject* const* arguments, std::size_t count) const;
  Object attribute(const char* name) const { return Object{nb::getattr(get(), name)}; }

private:
  std::shared_ptr<PyObject> held_;
};

}  // namespace weir::detail::python
