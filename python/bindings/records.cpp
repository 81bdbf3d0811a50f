/// Arrow's record batches.
#include <pybind11/stl.h>

#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_records(py::module_& /*module*/) {}

}  // namespace hr::python
