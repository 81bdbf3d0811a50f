/// The parts of the engine's bindings, one source file each.
#pragma once

#include <vector>

#include "python/bindings/gil.h"

namespace hr::python {

/// Python's operators, conversions to numbers, and subscripts.
void add_protocols(std::vector<PyType_Slot>& slots);

/// The properties of a tensor, and the functions that are no operators.
void add_properties(std::vector<PyType_Slot>& slots);
void define_handlers();

void bind_nested(py::module_& module);
void bind_sharing(py::module_& module);
void bind_settings(py::module_& module);

/// The one element of a tensor, as a Python number.
py::object item_of(const Tensor& tensor);
py::object nested_lists(const Tensor& tensor);

}  // namespace hr::python
