/// Taking and giving up Python's lock, safely even while the interpreter exits.
#pragma once

#include <cxxabi.h>
#include <pybind11/pybind11.h>

#include <utility>

#include "base/cancellation.h"
#include "python/bindings/tensor_object.h"
#include "value/error_value.h"

namespace py = pybind11;

namespace hr::python {

/// Holds the GIL, on any thread, whether or not it was held before.
class Gil {
 public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil();

 private:
  bool taken_;
  PyGILState_STATE state_ = PyGILState_LOCKED;
};

/// Takes the GIL back after PyEval_SaveThread.
void restore_thread(PyThreadState* state);

/// Gives up the GIL, and makes `check_cancelled` on this thread notice Ctrl-C.
/// Use it around all native work that can take long or wait for a lock.
class NoGil {
 public:
  NoGil();
  NoGil(const NoGil&) = delete;
  NoGil& operator=(const NoGil&) = delete;
  ~NoGil();

 private:
  CancellationScope signals_;
  PyThreadState* state_;
};

template <class Body>
auto without_gil(const Body& body) {
  const NoGil released;
  return body();
}

/// A reference to a Python object that any thread may move or drop.
class Ref {
 public:
  Ref() = default;
  explicit Ref(py::handle object) : object_(object.inc_ref().ptr()) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() { release(object_); }

  /// Using it needs the GIL.
  py::handle get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

  /// Drops one reference to `object`, which may be null.
  static void release(PyObject* object) noexcept;

 private:
  PyObject* object_ = nullptr;
};

/// A ForeignError; but a NetworkError stays one, since native code must never skip it.
std::exception_ptr native_error(const py::error_already_set& error);

/// An exiting interpreter ends a thread that asks for the GIL by unwinding its stack, which
/// aborts the process at the first destructor. Sleeping until the process is gone is harmless.
[[noreturn]] void sleep_through_exit();

/// Runs `body` under the GIL. A Python exception leaves it as a ForeignError, which is the only
/// form that the native code may see.
template <class Body>
auto with_python(Body&& body) {
  const Gil gil;
  try {
    return body();
  } catch (const py::error_already_set& error) {
    std::rethrow_exception(native_error(error));
  } catch (const abi::__forced_unwind&) {
    sleep_through_exit();
  }
}

/// A function of the package's private modules, such as ("_pickling", "dumps").
py::object helper(const char* module, const char* name);

}  // namespace hr::python
