#include "interpreter.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <utility>

namespace weir::detail::python {
namespace {

thread_local bool in_turn = false;
thread_local bool turn_holds_gil = false;

[[noreturn]] void wait_for_exit() {
  for (;;) ::pause();
}

/// While Python exits, it ends any other thread that wants the GIL by unwinding it, which C++ frames do not survive.
template <class Enter>
auto entering_python(Enter enter) {
  try {
    return enter();
  } catch (const abi::__forced_unwind&) {
    wait_for_exit();
  }
}

}  // namespace

Gil::Gil() {
  if (turn_holds_gil || (PyGILState_GetThisThreadState() != nullptr && PyGILState_Check() != 0)) return;
  if (Py_IsInitialized() == 0) wait_for_exit();
  entering_python(PyGILState_Ensure);
  turn_holds_gil = in_turn;
  releases_ = !in_turn;
}

Gil::~Gil() {
  if (releases_) PyGILState_Release(PyGILState_UNLOCKED);
}

void python_turn(FunctionRef<void()> turn) {
  struct Turn {
    Turn() { in_turn = true; }
    ~Turn() {
      in_turn = false;
      if (std::exchange(turn_holds_gil, false)) PyGILState_Release(PyGILState_UNLOCKED);
    }
  } const scope;
  turn();
}

void without_gil(FunctionRef<void()> work) {
  // A user's function may come here in the middle of a turn.
  struct Released {
    bool was_in_turn = std::exchange(in_turn, false);
    bool turn_held_gil = std::exchange(turn_holds_gil, false);
    PyThreadState* state = PyEval_SaveThread();
    ~Released() {
      entering_python([&] { PyEval_RestoreThread(state); });
      in_turn = was_in_turn;
      turn_holds_gil = turn_held_gil;
    }
  } const scope;
  work();
}

Object::Object(nb::handle object) {
  if (object.is_none()) return;
  held_.reset(object.inc_ref().ptr(), [](PyObject* held) {
    if (Py_IsInitialized() == 0) return;
    const Gil gil;
    entering_python([&] { Py_DECREF(held); });
  });
}

nb::object Object::call(PyObject* const* arguments, std::size_t count) const {
  PyObject* const result = entering_python([&] { return PyObject_Vectorcall(held_.get(), arguments, count, nullptr); });
  if (result == nullptr) throw nb::python_error{};
  return nb::steal(result);
}

}  // namespace weir::detail::python
