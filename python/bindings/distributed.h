/// The areas of headrace.distributed, whose sources are in the folder of that name.
#pragma once

#include "python/bindings/gil.h"

namespace hr::python {

void bind_futures(py::module_& module);
void bind_groups(py::module_& module);
void bind_parallel(py::module_& module);
void bind_rpc(py::module_& module);

}  // namespace hr::python
