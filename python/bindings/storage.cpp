/// Files, streams and remote storage.
#include <pybind11/stl.h>

#include "datapipes/storage/file.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"
#include "value/wire.h"

namespace hr::python {
namespace {

File file_of(const ObjectHandle& handle) {
  return file_in(handle.value(), "").value();
}

/// The rest of a Python file object: a range of its file, if it has one, else its bytes.
std::optional<File> adopt_file(const Value& value) {
  return with_python([&]() -> std::optional<File> {
    const py::object found = helper("_streams", "locate")(to_python(value));
    if (found.is_none()) {
      return std::nullopt;
    }
    if (py::isinstance<py::bytes>(found)) {
      return File::holding(from_python(found).as_bytes(), "");
    }
    File file = File::at(to_path(found[py::int_(0)]));
    file.offset = found[py::int_(1)].cast<std::uint64_t>();
    return file;
  });
}

std::optional<std::string> adopt_path(const Value& value) {
  return with_python([&]() -> std::optional<std::string> {
    const py::object path = to_python(value);
    const bool is_path = py::isinstance<py::str>(path) || py::hasattr(path, "__fspath__");
    return is_path ? std::optional(to_path(path)) : std::nullopt;
  });
}

void bind_streams(py::module_& module) {
  set_host_files({adopt_file, adopt_path});
  register_python_form(kStreamWireName, [](const Value& value, Flavor /*flavor*/) {
    const ObjectHandle handle(value);
    return helper("_streams", "Stream")(handle, to_text(file_of(handle).full_name()));
  });
  py::class_<FileReader>(module, "FileReader")
      .def(py::init([](const ObjectHandle& handle) {
        const NoGil no_gil;
        return FileReader(file_of(handle));
      }))
      .def("size", &FileReader::size)
      .def("read", [](const FileReader& self, std::uint64_t offset, std::size_t length) {
        const py::bytes bytes(nullptr, length);
        {
          auto* data = reinterpret_cast<std::uint8_t*>(PyBytes_AS_STRING(bytes.ptr()));
          const NoGil no_gil;
          length = self.read_at(offset, {data, length});
        }
        return length == py::len(bytes) ? bytes : py::bytes(PyBytes_AS_STRING(bytes.ptr()), length);
      });
  module.def("dump_stream",
             [](const ObjectHandle& handle) { return py::bytes(to_wire(handle.value())); });
  module.def("load_stream", [](std::string_view wire) { return to_python(from_wire(wire)); });
}

}  // namespace

void bind_storage(py::module_& module) {
  bind_streams(module);
}

}  // namespace hr::python
