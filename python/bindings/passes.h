/// The binding of the passes for inference.
#pragma once

#include "python/bindings/gil.h"

namespace hr::python {

void bind_passes(py::module_& module);

}  // namespace hr::python
