/// Shards, block shuffles and epochs of a fixed length.
#include <pybind11/stl.h>

#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_sharding(py::module_& /*module*/) {}

}  // namespace hr::python
