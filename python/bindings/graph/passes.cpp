#include "python/bindings/passes.h"

#include <pybind11/stl.h>

#include "tensor_engine/graph/passes/optimize.h"

namespace hr::python {

void bind_passes(py::module_& module) {
  module.def("optimize_for_mobile", graph::optimize_for_mobile);
}

}  // namespace hr::python
