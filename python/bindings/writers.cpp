/// `ShardWriter`.
#include <pybind11/stl.h>

#include "datapipes/writers/shard_writer.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_writers(py::module_& module) {
  py::class_<ShardWriter>(module, "ShardWriter")
      .def(py::init([](const std::string& folder, const std::string& format, std::uint64_t size,
                       std::uint64_t samples, std::vector<std::string> classes, bool overwrite) {
        const NoGil no_gil;
        return ShardWriter(
            folder, {parse_shard_format(format), size, samples, std::move(classes), overwrite});
      }))
      .def("write",
           [](ShardWriter& self, py::handle sample) {
             Value value = from_python(sample);
             const NoGil no_gil;
             self.write(std::move(value));
           })
      .def("close", [](ShardWriter& self) {
        const NoGil no_gil;
        self.close();
      });
}

}  // namespace hr::python
