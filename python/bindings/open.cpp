/// `datasets.open`.
#include <pybind11/stl.h>

#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_open(py::module_& /*module*/) {}

}  // namespace hr::python
