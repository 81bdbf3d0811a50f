/// The type headrace.Tensor. It is a plain CPython type, since pybind11's dispatch alone would cost
/// as much as a small operator.
#pragma once

#include <vector>

#include "python/bindings/gil.h"

namespace hr::python {

struct TensorObject {
  PyObject head;
  Tensor tensor;
  PyObject* dict;
  PyObject* weak_references;
};

extern PyTypeObject* plain_tensor_type;

/// `object` must be a tensor.
inline const Tensor& tensor_of(PyObject* object) {
  return reinterpret_cast<TensorObject*>(object)->tensor;
}

/// An instance of `type`, a subclass of Tensor, for a tensor that has no Python object yet.
py::object wrap_as(Tensor tensor, py::handle type);

/// Makes the type. `slots` are those beside its life cycle and its buffer.
void bind_tensor_type(py::module_& module, std::vector<PyType_Slot> slots);

}  // namespace hr::python
