/// Process groups, and the parallel training that stands on them.
#pragma once

#include "python/bindings/gil.h"

namespace hr::python {

void bind_groups(py::module_& module);
void bind_parallel(py::module_& module);

}  // namespace hr::python
