/// Collation, and the Padded fields that it makes.
#include "collate/collate.h"

#include <pybind11/stl.h>

#include "collate/padded.h"
#include "python/bindings/exchange.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"

namespace hr::python {
namespace {

py::object padded_form(const Value& value, Flavor flavor) {
  return helper("_collate", "Padded")(*to_python(value.as_object()->to_wire(), flavor));
}

py::object collate_samples(const py::iterable& samples, const Collate& options,
                           const std::string& output) {
  List values;
  for (const py::handle sample : samples) {
    values.push_back(from_python(sample));
  }
  return to_python(collate(values, options), parse_flavor(output));
}

/// An array or a NumPy number as a tensor of `output`; anything else as it is.
py::object convert_array(const py::object& array, const std::string& output) {
  const Flavor flavor = parse_flavor(output);
  const Value value = from_python(array);
  const bool from_numpy = py::hasattr(array, "__array_interface__") && py::hasattr(array, "dtype");
  if (value.kind() != Value::Kind::tensor && !from_numpy) {
    // A torch tensor that is more than its numbers, or is wanted as it is.
    const std::optional<Value> plain = flavor == Flavor::torch ? std::nullopt : plain_array(array);
    return plain ? to_python(*plain, flavor) : array;
  }
  Value plain = lowered(value);
  if (plain.kind() >= Value::Kind::boolean && plain.kind() <= Value::Kind::real) {
    plain = collate({plain}).as_tensor().select(0, 0);
  }
  return plain.kind() == Value::Kind::tensor ? to_python(plain, flavor) : array;
}

}  // namespace

void bind_collate(py::module_& module) {
  register_python_form("padded", padded_form);
  py::class_<Pad>(module, "Pad")
      .def(py::init<std::string, double, bool, std::int64_t, std::int64_t, bool>());
  py::class_<Collate>(module, "Collate")
      .def(py::init<std::vector<Pad>, std::vector<std::string>, std::vector<std::string>>());
  module.def("collate", &collate_samples);
  module.def("convert_array", &convert_array);
  module.def("set_custom_collation", &set_custom_collation);
  module.def("plain_array",
             [](py::handle array) { return to_python(plain_array(array).value_or(Value())); });
  module.def("is_opaque",
             [](py::handle object) { return from_python(object).kind() == Value::Kind::object; });
}

}  // namespace hr::python
