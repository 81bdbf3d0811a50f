/// The engine's state: generators, threads, the default dtype, switches, and the profiler.
#include <pybind11/stl.h>

#include "python/bindings/engine/engine.h"
#include "tensor_engine/core/generator.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/determinism.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cuda/libraries/backends.h"
#include "tensor_engine/profiler/profiler.h"

namespace hr::python {
namespace {

/// The package's Generator is a subclass.
void bind_generator(py::module_& module) {
  py::class_<Generator>(module, "Generator")
      .def(py::init([](bool shared) { return shared ? default_generator() : Generator(); }))
      .def("_state",
           [](const Generator& self) { return std::pair(self.initial_seed(), self.drawn()); })
      .def("_set_state", [](const Generator& self, std::uint64_t seed,
                            std::uint64_t drawn) { self.set_state(seed, drawn); })
      .def("_draw", [](const Generator& self) { return self.next_key().bits(); });
}

void bind_profiler(py::module_& module) {
  using profiler::Profiler;
  py::class_<Profiler>(module, "Profiler")
      .def(py::init<bool>())
      .def("start", &Profiler::start)
      .def("stop", &Profiler::stop)
      .def("begin",
           [](Profiler& self, std::string_view name) { self.begin(name, nullptr, nullptr); })
      .def("end", [](Profiler& self) { self.end({}); })
      .def("chrome_trace", &Profiler::chrome_trace)
      .def("averages", [](const Profiler& self, bool by_shapes) {
        py::list rows;
        for (const profiler::Average& row : self.averages(by_shapes)) {
          py::list shapes;
          for (const Dims& shape : row.shapes) {
            shapes.append(std::vector(shape.begin(), shape.end()));
          }
          rows.append(py::make_tuple(row.name, row.count, row.total, row.own, shapes));
        }
        return rows;
      });
  module.def("profile_table", [](const py::list& given, std::size_t limit) {
    std::vector<profiler::Average> rows;
    for (const py::handle row : given) {
      using Shapes = std::vector<std::vector<std::int64_t>>;
      const auto [name, count, total, own, shapes] =
          row.cast<std::tuple<std::string, std::int64_t, double, double, Shapes>>();
      rows.push_back({name, {}, count, total, own});
      for (const auto& shape : shapes) {
        rows.back().shapes.emplace_back(std::span(shape));
      }
    }
    return profiler::table(rows, limit);
  });
}

void bind_backends(py::module_& module) {
  using cuda::Backends;
  static const std::map<std::string, std::atomic<bool> Backends::*> kSwitches{
      {"matmul_tf32", &Backends::matmul_tf32},
      {"float16_sums", &Backends::float16_sums},
      {"bfloat16_sums", &Backends::bfloat16_sums},
      {"cudnn", &Backends::cudnn},
      {"cudnn_tf32", &Backends::cudnn_tf32},
      {"cudnn_deterministic", &Backends::cudnn_deterministic},
      {"cudnn_benchmark", &Backends::cudnn_benchmark}};
  module.def("get_backend_switch",
             [](const std::string& name) -> bool { return cuda::backends().*kSwitches.at(name); });
  module.def("set_backend_switch", [](const std::string& name, bool value) {
    cuda::backends().*kSwitches.at(name) = value;
  });
  module.def("cudnn_version", cuda::cudnn_version, py::call_guard<NoGil>());
}

}  // namespace

void bind_settings(py::module_& module) {
  bind_generator(module);
  bind_profiler(module);
  bind_backends(module);
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads, py::call_guard<NoGil>());
  module.def("get_default_dtype", get_default_dtype);
  module.def("set_default_dtype", set_default_dtype);
  module.def("use_deterministic_algorithms", use_deterministic_algorithms);
  module.def("are_deterministic_algorithms_enabled", are_deterministic_algorithms_enabled);
}

}  // namespace hr::python
