/// The areas of the extension module, one source file each.
#pragma once

#include "python/bindings/gil.h"

namespace hr::python {

void bind_errors();
void bind_tensor(py::module_& module);
void bind_autograd(py::module_& module);
void bind_collate(py::module_& module);
void bind_transforms(py::module_& module);
void bind_pipes(py::module_& module);
void bind_datasets(py::module_& module);
void bind_storage(py::module_& module);
void bind_archives(py::module_& module);
void bind_media(py::module_& module);
void bind_open(py::module_& module);
void bind_json_rows(py::module_& module);
void bind_records(py::module_& module);
void bind_sharding(py::module_& module);
void bind_writers(py::module_& module);
void bind_limits(py::module_& module);
void bind_python_dataset(py::module_& module);
void bind_sampler(py::module_& module);
void bind_guest(py::module_& module);
void bind_loader(py::module_& module);
void bind_relay(py::module_& module);

}  // namespace hr::python
