#include "python/bindings/gil.h"

#include <time.h>
#include <unistd.h>

#include "python/bindings/python_object.h"

namespace hr::python {
namespace {

template <class Take>
void take_or_sleep(Take take) {
  try {
    take();
  } catch (const abi::__forced_unwind&) {
    sleep_through_exit();
  }
}

/// Takes the GIL at most every 50 ms, since a busy Python thread makes each time slow.
auto signal_check() {
  return [due = std::int64_t{0}]() mutable {
    timespec clock{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    const std::int64_t now = clock.tv_sec * 1000 + clock.tv_nsec / 1'000'000;
    if (now < due || std::exchange(due, now + 50) == 0) {
      return;
    }
    const Gil gil;
    if (PyErr_CheckSignals() != 0) {
      // Whatever a signal handler raises is about the program, not about a sample.
      const py::error_already_set error;
      throw ForeignError("interrupted", opaque(helper("_errors", "Caught")(error.value())), true);
    }
  };
}

}  // namespace

void sleep_through_exit() {
  while (true) {
    pause();
  }
}

Gil::Gil() : taken_(PyGILState_Check() == 0) {
  if (taken_) {
    take_or_sleep([this] { state_ = PyGILState_Ensure(); });
  }
}

Gil::~Gil() {
  if (taken_) {
    PyGILState_Release(state_);
  }
}

NoGil::NoGil() : signals_(signal_check()), state_(PyEval_SaveThread()) {}

NoGil::~NoGil() {
  restore_thread(state_);
}

void restore_thread(PyThreadState* state) {
  take_or_sleep([state] { PyEval_RestoreThread(state); });
}

void Ref::release(PyObject* object) noexcept {
  if (object != nullptr && Py_IsInitialized() != 0) {
    const Gil gil;
    Py_DECREF(object);
  }
}

std::exception_ptr native_error(const py::error_already_set& error) {
  if (error.matches(helper("_errors", "NetworkError"))) {
    const py::object text = py::str(error.value()).attr("encode")("utf-8", "backslashreplace");
    return std::make_exception_ptr(NetworkError(text.cast<std::string>()));
  }
  if (error.trace()) {
    PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
  }
  const py::object caught = helper("_errors", "Caught")(error.value());
  return std::make_exception_ptr(ForeignError(caught.attr("summary")().cast<std::string>(),
                                              opaque(caught), !error.matches(PyExc_Exception)));
}

py::object helper(const char* module, const char* name) {
  const py::str path(std::string("headrace.") + module);
  // The plain lookup is several times faster than an import, and this is called for each sample.
  if (PyObject* loaded = PyImport_GetModule(path.ptr())) {
    return py::reinterpret_steal<py::object>(loaded).attr(name);
  }
  PyErr_Clear();
  return py::module_::import(path.cast<std::string>().c_str()).attr(name);
}

}  // namespace hr::python
