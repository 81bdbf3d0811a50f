/// The area of the extension module that is behind headrace.cuda.
#pragma once

#include "python/bindings/gil.h"

namespace hr::python {

void bind_cuda(py::module_& module);

}  // namespace hr::python
