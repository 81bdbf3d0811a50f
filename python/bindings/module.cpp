#include "python/bindings/module.h"

#include "python/bindings/cuda.h"
#include "python/bindings/distributed.h"
#include "python/bindings/passes.h"
#include "python/bindings/python_object.h"
#include "python/bindings/training.h"

PYBIND11_MODULE(_C, module) {
  using namespace hr::python;
  module.attr("version") = HEADRACE_VERSION;
  py::class_<ObjectHandle>(module, "ObjectHandle")
      .def_property_readonly("_headrace_object", [](py::object self) { return self; })
      .def("__repr__",
           [](const ObjectHandle& self) { return "<" + self.value().describe() + ">"; });
  py::class_<TransformHandle>(module, "Transform").def("__repr__", [](const TransformHandle& self) {
    return self.transform->describe();
  });
  module.def("python_transform", [](py::handle function, const std::string& output) {
    return TransformHandle{python_transform(function, parse_flavor(output))};
  });
  bind_errors();
  bind_tensor(module);
  bind_autograd(module);
  bind_cuda(module);
  bind_distributions(module);
  bind_futures(module);
  bind_groups(module);
  bind_parallel(module);
  bind_rpc(module);
  bind_optim(module);
  bind_graph(module);
  bind_deployment(module);
  bind_passes(module);
  bind_saving(module);
  bind_collate(module);
  bind_transforms(module);
  bind_pipes(module);
  bind_datasets(module);
  bind_storage(module);
  bind_archives(module);
  bind_media(module);
  bind_open(module);
  bind_json_rows(module);
  bind_records(module);
  bind_sharding(module);
  bind_writers(module);
  bind_summary(module);
  bind_limits(module);
  bind_python_dataset(module);
  bind_sampler(module);
  bind_guest(module);
  bind_loader(module);
  bind_relay(module);
}
