#include "python/bindings/cuda.h"

#include <pybind11/stl.h>

#include "tensor_engine/cuda/memory/allocator.h"
#include "tensor_engine/cuda/memory/pinned.h"
#include "tensor_engine/ops/devices/across.h"

namespace hr::python {
namespace {

using cuda::Event;
using cuda::Stream;
using Released = py::call_guard<NoGil>;

std::uintptr_t number_of(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

void bind_devices(py::module_& module) {
  module.def("cuda_device_count", cuda::device_count, Released());
  module.def("cuda_is_initialized", cuda::is_initialized);
  module.def("cuda_checked_device", cuda::checked_device);
  module.def("cuda_set_device", cuda::set_device, Released());
  module.def("cuda_exchange_device", cuda::exchange_device);
  module.def(
      "cuda_synchronize",
      [](int device) {
        cuda::synchronize(device);
        cuda::release_finished();
      },
      Released());
  module.def("cuda_properties", [](int device) {
    const cuda::Properties& it = cuda::properties(cuda::checked_device(device));
    return py::make_tuple(std::string(it.name), it.major, it.minor, it.total_memory,
                          it.multiprocessors, it.threads_per_multiprocessor);
  });
}

void bind_streams(py::module_& module) {
  py::class_<Stream>(module, "CudaStream")
      .def(py::init<int, int>())
      .def_property_readonly("device", &Stream::device)
      .def_property_readonly("handle", [](const Stream& self) { return number_of(self.handle()); })
      .def_property_readonly("priority", &Stream::priority)
      .def("query", &Stream::query)
      .def("synchronize", &Stream::synchronize, Released())
      .def("wait_event", &Stream::wait_event)
      .def("wait_stream", &Stream::wait_stream);
  module.def("cuda_stream_at", [](int device, std::uintptr_t handle) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return Stream(cuda::RawStream{cuda::checked_device(device), reinterpret_cast<void*>(handle)});
  });
  module.def("cuda_current_stream", cuda::current_stream);
  module.def("cuda_set_stream", cuda::set_stream);
  py::class_<Event>(module, "CudaEvent")
      .def(py::init([](bool timing, bool blocking) { return Event({timing, blocking}); }))
      .def_property_readonly("device", &Event::device)
      .def_property_readonly("handle", [](const Event& self) { return number_of(self.handle()); })
      .def("record", &Event::record)
      .def("query", &Event::query)
      .def("synchronize", &Event::synchronize, Released())
      .def("elapsed_time", &Event::elapsed_time);
}

py::list snapshot() {
  py::list segments;
  for (const cuda::SegmentInfo& segment : cuda::memory_snapshot()) {
    py::list blocks;
    for (const cuda::BlockInfo& block : segment.blocks) {
      blocks.append(py::make_tuple(block.address, block.size, block.requested_size,
                                   static_cast<int>(block.state)));
    }
    segments.append(
        py::make_tuple(segment.device, number_of(segment.stream), segment.is_small, blocks));
  }
  return segments;
}

void bind_memory(py::module_& module) {
  module.def("is_pinned", is_pinned);
  module.def("cuda_record_stream", [](const Tensor& tensor, const Stream& stream) {
    cuda::record_stream(*tensor.storage(), stream);
  });
  module.def("cuda_empty_cache", cuda::empty_cache, Released());
  module.def("cuda_set_memory_fraction", cuda::set_per_process_memory_fraction);
  module.def("cuda_memory_fraction", cuda::get_per_process_memory_fraction);
  module.def("cuda_memory_stats", cuda::memory_stats);
  module.def("cuda_host_memory_stats", cuda::host_memory_stats);
  module.def("cuda_reset_peaks", cuda::reset_peak_memory_stats);
  module.def("cuda_reset_totals", cuda::reset_accumulated_memory_stats);
  module.def("cuda_memory_info", cuda::mem_get_info);
  module.def("cuda_memory_snapshot", snapshot);
}

}  // namespace

void bind_cuda(py::module_& module) {
  bind_devices(module);
  bind_streams(module);
  bind_memory(module);
}

}  // namespace hr::python
