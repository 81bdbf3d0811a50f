/// The small things that operators take and give, as Python objects. All of it needs the GIL.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "python/bindings/gil.h"
#include "tensor_engine/core/arguments.h"

namespace hr::python {

void bind_objects(py::module_& module);

/// Takes over what a function of the C API returned, and throws its error if that is null.
inline py::object owned(PyObject* object) {
  if (object == nullptr) [[unlikely]] {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(object);
}

/// Sets Python's error to the exception that is being handled.
void raise_in_python();

/// Runs `body` for a slot of the C API, which reports an exception by returning `failure`.
template <class Result, class Body>
Result guarded(Result failure, const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    raise_in_python();
    return failure;
  }
}

template <class Body>
PyObject* guarded(const Body& body) {
  return guarded<PyObject*>(nullptr, [&] { return py::object(body()).release().ptr(); });
}

template <class Function>
PyType_Slot slot(int number, Function* function) {
  return {number, reinterpret_cast<void*>(function)};
}

inline bool is_list_or_tuple(PyObject* object) {
  return PyList_Check(object) || PyTuple_Check(object);
}

/// Those of a list or a tuple. Whatever runs Python code may change a list under them.
inline std::span<PyObject* const> items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<std::size_t>(Py_SIZE(sequence))};
}

bool is_ndarray(PyObject* object);

// Each of these gives nothing for an object of another kind. NumPy's scalars count as numbers, a
// bool is no integer, and a tensor is neither.
std::optional<std::int64_t> integer_in(PyObject* object);
std::optional<Scalar> number_in(PyObject* object);
std::optional<DType> dtype_in(PyObject* object);
std::optional<Device> device_in(PyObject* object);
std::optional<MemoryFormat> memory_format_in(PyObject* object);

py::object object_of(DType dtype);
py::object object_of(Device device);
py::object object_of(MemoryFormat format);
py::object plain_tuple(const Dims& values);

/// A headrace.Size.
py::object size_of(const Dims& shape);

/// The element at `data`, as a Python number.
py::object element_at(const std::byte* data, DType dtype);

}  // namespace hr::python
