/// Process groups and their calls.
#include <pybind11/stl.h>

#include "python/bindings/distributed.h"
#include "python/bindings/distributed/futures.h"
#include "tensor_engine/distributed/process_group.h"

namespace hr::python {
namespace {

using distributed::Done;
using distributed::ProcessGroup;
using distributed::ReduceOp;
using distributed::Seconds;
using Tensors = std::vector<Tensor>;

distributed::GroupOptions options_of(bool nccl, double seconds) {
  return {nccl ? distributed::Backend::nccl : distributed::Backend::gloo, Seconds(seconds)};
}

/// Starts a call. With `waits` the result is None, and else a future of `tensors`.
py::object call(bool waits, Tensors tensors,
                const std::function<distributed::Future<Done>()>& start) {
  const distributed::Future<Done> future = without_gil([&] {
    distributed::Future<Done> started = start();
    if (waits) {
      started.wait();
    }
    return started;
  });
  if (waits) {
    return py::none();
  }
  return wrap_future(future, [tensors = std::move(tensors)](Done) { return py::cast(tensors); });
}

}  // namespace

void bind_groups(py::module_& module) {
  using Group = const ProcessGroup&;
  py::class_<ProcessGroup>(module, "ProcessGroup", py::release_gil_before_calling_cpp_dtor())
      .def(py::init([](bool nccl, double seconds, const std::string& method, int rank, int size) {
        const NoGil released;
        return init_process_group(options_of(nccl, seconds), method, rank, size);
      }))
      .def_property_readonly("rank", &ProcessGroup::rank)
      .def_property_readonly("members", &ProcessGroup::members)
      .def("new_group",
           [](Group self, std::vector<int> ranks, bool nccl, double seconds) {
             const NoGil released;
             return self.new_group(std::move(ranks), options_of(nccl, seconds));
           })
      .def("destroy", &ProcessGroup::destroy, py::call_guard<NoGil>())
      .def("all_reduce",
           [](Group self, const Tensor& tensor, int op, bool waits) {
             return call(waits, {tensor},
                         [&] { return self.all_reduce(tensor, static_cast<ReduceOp>(op)); });
           })
      .def("broadcast",
           [](Group self, const Tensor& tensor, int source, bool waits) {
             return call(waits, {tensor}, [&] { return self.broadcast(tensor, source); });
           })
      .def("all_gather",
           [](Group self, const Tensors& outputs, const Tensor& input, bool waits) {
             return call(waits, outputs, [&] { return self.all_gather(outputs, input); });
           })
      .def("reduce_scatter",
           [](Group self, const Tensor& output, const Tensors& inputs, int op, bool waits) {
             return call(waits, {output}, [&] {
               return self.reduce_scatter(output, inputs, static_cast<ReduceOp>(op));
             });
           })
      .def("barrier",
           [](Group self, std::optional<double> seconds, bool waits) {
             return call(waits, {}, [&] { return self.barrier(std::optional<Seconds>(seconds)); });
           })
      .def("send",
           [](Group self, const Tensor& tensor, int destination, int tag, bool waits) {
             return call(waits, {tensor}, [&] { return self.send(tensor, destination, tag); });
           })
      .def("recv", [](Group self, const Tensor& tensor, int source, int tag) {
        return wrap_future(without_gil([&] { return self.recv(tensor, source, tag); }),
                           [](int sender) { return py::int_(sender); });
      });
}

}  // namespace hr::python
