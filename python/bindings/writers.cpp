/// `ShardWriter`.
#include <pybind11/stl.h>

#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_writers(py::module_& /*module*/) {}

}  // namespace hr::python
