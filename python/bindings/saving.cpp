/// Checkpoints. headrace/_saving.py turns Python's own types into tagged parts, and back.
#include "tensor_engine/saving/saving.h"

#include "python/bindings/convert.h"
#include "python/bindings/training.h"
#include "tensor_engine/saving/structure.h"

namespace hr::python {
namespace {

MapLocation map_location_of(py::handle place) {
  if (place.is_none()) {
    return {};
  }
  return [place](const Tensor& tensor, Device device) {
    return with_python([&] { return place(tensor, to_string(device)).cast<Tensor>(); });
  };
}

}  // namespace

void bind_saving(py::module_& module) {
  // `from_python` would hide a tensor that is sparse, requires grad or is of a subclass.
  module.def("saved_tensor", [](const Tensor& tensor) { return ObjectHandle(tensor); });
  module.def("saved_parts", [](const std::string& tag, const py::list& parts) {
    return ObjectHandle(std::make_shared<saving::Tagged>(tag, from_python(parts).items()));
  });
  register_python_form(saving::Tagged::kWireName, [](const Value& value, Flavor /*flavor*/) {
    return helper("_saving", "revive")(*to_python(value.as_object()->to_wire()));
  });

  module.def("save_file", [](py::handle object, const std::string& path) {
    const Value value = from_python(object);
    without_gil([&] { save(value, path); });
  });
  module.def("save_pieces", [](py::handle object, const py::function& write) {
    save(from_python(object), [&](std::span<const std::uint8_t> bytes) {
      write(py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    });
  });
  module.def("load_file", [](const std::string& path, py::handle place) {
    const MapLocation map = map_location_of(place);
    return to_python(without_gil([&] { return load(path, map); }));
  });
  module.def("load_bytes", [](const py::bytes& bytes, const std::string& name, py::handle place) {
    const MapLocation map = map_location_of(place);
    const std::string_view view = bytes;
    return to_python(without_gil([&] { return load_from_bytes(view, name, map); }));
  });
}

}  // namespace hr::python
