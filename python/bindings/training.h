/// The areas of the extension module that serve training, one source file each.
#pragma once

#include "python/bindings/gil.h"

namespace hr::python {

void bind_deployment(py::module_& module);
void bind_distributions(py::module_& module);
void bind_graph(py::module_& module);
void bind_optim(py::module_& module);
void bind_saving(py::module_& module);
void bind_summary(py::module_& module);

}  // namespace hr::python
