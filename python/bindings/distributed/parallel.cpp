/// The reducer of DistributedDataParallel, its hooks, and the schedule of Pipe.
#include <pybind11/stl.h>

#include "python/bindings/autograd/callbacks.h"
#include "python/bindings/distributed.h"
#include "python/bindings/distributed/futures.h"
#include "tensor_engine/distributed/compression.h"
#include "tensor_engine/distributed/pipeline.h"
#include "tensor_engine/distributed/replicas.h"

namespace hr::python {
namespace {

using distributed::Future;
using distributed::GradBucket;
using distributed::PowerSgd;
using distributed::ProcessGroup;
using distributed::Reducer;
using Tensors = std::vector<Tensor>;

distributed::CommHook native_hook(py::handle hook) {
  return [hook = shared_ref(hook)](const GradBucket& bucket) {
    const ObjectFuture given = with_python([&] { return future_in(hook->get()(bucket)); });
    return given.then([](const ObjectFuture& done) {
      return with_python([&] {
        const py::object result = done.value()->get();
        if (const Tensor* tensor = tensor_in(result)) {
          return *tensor;
        }
        throw TypeError(std::string("the future of a communication hook must hold a tensor, not ") +
                        Py_TYPE(result.ptr())->tp_name);
      });
    });
  };
}

py::object tensor_future(const std::function<Future<Tensor>()>& start) {
  return wrap_future(without_gil(start), wrap);
}

distributed::PipelineStage native_stage(int gpu, py::handle run) {
  return {gpu < 0 ? Device::cpu() : Device::cuda(gpu),
          [run = shared_ref(run)](std::size_t micro_batch, const Tensors& inputs, bool again) {
            return with_python([&] {
              std::vector<distributed::Parcel> parcels;
              for (const py::handle entry : run->get()(micro_batch, inputs, again)) {
                auto [tensor, stage] = entry.cast<std::pair<Tensor, std::size_t>>();
                parcels.push_back({std::move(tensor), stage});
              }
              return parcels;
            });
          }};
}

}  // namespace

void bind_parallel(py::module_& module) {
  using Released = py::call_guard<NoGil>;
  module.def("check_replicas", &distributed::check_replicas, Released());
  module.def("copy_from_first", &distributed::copy_from_first, Released());
  py::class_<GradBucket>(module, "GradBucket")
      .def_readonly("index", &GradBucket::index)
      .def_readonly("is_last", &GradBucket::is_last)
      .def_readonly("parameters", &GradBucket::parameters)
      .def_readwrite("buffer", &GradBucket::buffer)
      .def("gradients", &GradBucket::gradients);
  py::class_<Reducer>(module, "Reducer")
      .def(py::init(
          [](const ProcessGroup& group, const NamedTensors& parameters, std::size_t bucket_bytes,
             bool find_unused) { return Reducer(group, parameters, {bucket_bytes, find_unused}); }))
      .def("after_forward", &Reducer::after_forward)
      .def("set_hook", [](Reducer& self, py::handle hook) { self.set_hook(native_hook(hook)); });
  module.def("average_as", [](const ProcessGroup& group, const Tensor& buffer, const Tensor& like) {
    return tensor_future([&] { return average_as(group, buffer, like.dtype()); });
  });
  py::class_<PowerSgd>(module, "PowerSgd")
      .def(py::init([](const ProcessGroup& group, std::int64_t rank, std::int64_t start,
                       double rate, bool feedback, bool warm, std::uint64_t seed) {
        return PowerSgd(group, {rank, start, rate, feedback, warm, seed});
      }))
      .def_property_readonly("iteration", &PowerSgd::iteration)
      .def("__call__", [](PowerSgd& self, const GradBucket& bucket) {
        return tensor_future([&] { return self(bucket); });
      });
  module.def("run_pipeline", [](const std::vector<std::pair<int, py::object>>& given,
                                const std::vector<Tensors>& micro_batches, int recompute) {
    std::vector<distributed::PipelineStage> stages;
    stages.reserve(given.size());
    for (const auto& [gpu, run] : given) {
      stages.push_back(native_stage(gpu, run));
    }
    const NoGil released;
    return run_pipeline(stages, micro_batches, static_cast<distributed::Recompute>(recompute));
  });
}

}  // namespace hr::python
