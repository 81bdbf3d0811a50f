/// The native side of headrace.distributed.rpc, autograd and optim.
#pragma once

#include "python/bindings/gil.h"

namespace hr::python {

void bind_rpc(py::module_& module);

}  // namespace hr::python
