#include "python/bindings/graph/terms.h"

#include <stdexcept>

#include "python/bindings/convert.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/traced.h"
#include "tensor_engine/graph/graph.h"

namespace hr::python {
namespace {

using graph::Group;
using graph::Term;

class Held final : public graph::Opaque {
 public:
  explicit Held(py::handle object) : object_(object) {}

  py::handle object() const { return object_.get(); }

  std::string describe() const override {
    return with_python(
        [&] { return helper("fx._names", "describe")(object()).cast<std::string>(); });
  }

  bool equals(const Opaque& other) const override {
    const auto* held = dynamic_cast<const Held*>(&other);
    return held != nullptr && held->object().is(object());
  }

 private:
  Ref object_;
};

/// Only where the term gives the same object back.
std::optional<Term> plain_term(py::handle object) {
  PyObject* raw = object.ptr();
  if (object.is_none()) {
    return Term();
  }
  if (PyBool_Check(raw) || PyFloat_CheckExact(raw) || PyComplex_CheckExact(raw)) {
    return number_in(raw);
  }
  if (PyLong_CheckExact(raw)) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(raw, &overflow);
    return overflow == 0 ? std::optional<Term>(value) : std::nullopt;
  }
  if (PyUnicode_CheckExact(raw)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(raw, &size);
    PyErr_Clear();
    return text != nullptr ? std::optional<Term>(std::string(text, size)) : std::nullopt;
  }
  if (py::isinstance<graph::Node>(object)) {
    return object.cast<graph::Node*>();
  }
  if (py::isinstance<Generator>(object)) {
    return Term(Term::Data(object.cast<Generator>()));
  }
  if (const std::optional<DType> dtype = PyType_Check(raw) ? std::nullopt : dtype_in(raw)) {
    return dtype;
  }
  if (py::type::of(object).is(py::type::of(object_of(Device())))) {
    const std::optional<Device> device = device_in(raw);
    return device && object_of(*device).equal(object) ? device : std::nullopt;
  }
  return memory_format_in(raw);
}

Term term_at(py::handle object, bool as_recorded, int depth) {
  if (const Tensor* tensor = tensor_in(object)) {
    return *tensor;
  }
  if (depth >= graph::kMaxDepth) {
    throw std::invalid_argument("a graph takes lists, tuples and dicts to a depth of " +
                                std::to_string(graph::kMaxDepth));
  }
  PyObject* raw = object.ptr();
  Group group;
  const auto add = [&](py::handle item) {
    group.items.push_back(term_at(item, as_recorded, depth + 1));
  };
  if (is_list_or_tuple(raw)) {
    group.kind = PyList_Check(raw) ? Group::Kind::list : Group::Kind::tuple;
    group.type =
        PyList_Check(raw) || PyTuple_CheckExact(raw) ? nullptr : opaque_from(py::type::of(object));
    for (const py::handle item : object) {
      add(item);
    }
  } else if (PyDict_Check(raw)) {
    group.kind = Group::Kind::dict;
    group.type = PyODict_CheckExact(raw) ? opaque_from(py::type::of(object)) : nullptr;
    for (const py::handle field : object.attr("items")()) {
      add(field[py::int_(0)]);
      add(field[py::int_(1)]);
    }
  } else if (PySlice_Check(raw)) {
    group.kind = Group::Kind::slice;
    for (const char* bound : {"start", "stop", "step"}) {
      add(object.attr(bound));
    }
  } else if (is_traced_number(raw)) {
    graph::Node* node = as_recorded ? node_of_traced(object) : nullptr;
    return node != nullptr ? Term(node) : term_at(value_of_traced(object), false, depth);
  } else {
    std::optional<Term> plain = plain_term(object);
    return plain ? std::move(*plain) : Term(Term::Data(opaque_from(object)));
  }
  return group;
}

py::object python_of(const Group& group) {
  py::list items;
  for (const Term& item : group.items) {
    items.append(to_python(item));
  }
  const py::object type = to_python(group.type);
  if (group.kind == Group::Kind::dict) {
    py::object fields = type.is_none() ? py::dict() : type();
    for (std::size_t i = 0; i + 1 < group.items.size(); i += 2) {
      fields[items[i]] = py::object(items[i + 1]);
    }
    return fields;
  }
  if (group.kind == Group::Kind::slice) {
    return py::handle(reinterpret_cast<PyObject*>(&PySlice_Type))(*items);
  }
  if (!type.is_none()) {
    return py::hasattr(type, "_make") ? type.attr("_make")(items) : type(items);
  }
  return group.kind == Group::Kind::list ? py::object(items) : py::tuple(items);
}

py::object python_of(const TensorOptions& options) {
  py::dict given;
  if (options.dtype) {
    given["dtype"] = object_of(*options.dtype);
  }
  if (options.device) {
    given["device"] = object_of(*options.device);
  }
  if (options.requires_grad) {
    given["requires_grad"] = true;
  }
  return given;
}

template <class T>
py::object python_of(const T& value) {
  if constexpr (std::same_as<T, std::monostate>) {
    return py::none();
  } else if constexpr (std::same_as<T, std::string>) {
    return to_text(value);
  } else if constexpr (std::same_as<T, std::complex<double>>) {
    return owned(PyComplex_FromDoubles(value.real(), value.imag()));
  } else if constexpr (std::same_as<T, graph::Node*>) {
    return py::cast(value, py::return_value_policy::reference);
  } else if constexpr (std::same_as<T, std::shared_ptr<const graph::Opaque>>) {
    return to_python(value);
  } else if constexpr (std::is_enum_v<T> || std::same_as<T, Device>) {
    return object_of(value);
  } else {
    return py::cast(value);
  }
}

}  // namespace

Term term_from(py::handle object, bool as_recorded) {
  return term_at(object, as_recorded, 0);
}

py::object to_python(const Term& term) {
  return std::visit([](const auto& value) { return python_of(value); }, term.data());
}

std::shared_ptr<const graph::Opaque> opaque_from(py::handle object) {
  return std::make_shared<Held>(object);
}

py::object to_python(const std::shared_ptr<const graph::Opaque>& opaque) {
  const auto* held = dynamic_cast<const Held*>(opaque.get());
  return held != nullptr ? py::reinterpret_borrow<py::object>(held->object()) : py::none();
}

}  // namespace hr::python
