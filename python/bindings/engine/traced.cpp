#include "python/bindings/engine/traced.h"

#include <algorithm>
#include <limits>

#include "python/bindings/convert.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/running.h"
#include "tensor_engine/api/index.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/dim_names.h"
#include "tensor_engine/graph/tracer.h"

namespace hr::python {
namespace {

using dispatch::Type;
using dispatch::names::argument;
using graph::Term;
using graph::Tracer;

constexpr std::int64_t kOpenEnd = std::numeric_limits<std::int64_t>::max();

Tracer& tracer() {
  return *Tracer::current();
}

void warn(const std::string& text) {
  helper("jit._sizes", "warn")(to_text(text));
}

/// What to record for an object that was read as the number `plain`.
Term stand_in(PyObject* object, Term plain) {
  if (const Tensor* tensor = tensor_in(object)) {
    return *tensor;
  }
  graph::Node* node = is_traced_number(object) ? node_of_traced(object) : nullptr;
  return node != nullptr ? Term(node) : std::move(plain);
}

void add_stand_in(const Slot& slot, std::span<PyObject* const> given, const Values& values,
                  Tracer::StandIns& found) {
  const bool is_number = slot.type == Type::operand || slot.type == Type::scalar ||
                         slot.type == Type::integer || slot.type == Type::real;
  if (!is_number && slot.type != Type::integers) {
    return;
  }
  const Term plain = graph::term_of(slot.type, values[slot.target]);
  if (is_number || plain.is_none()) {
    found.emplace_back(slot.target, stand_in(given[0], plain));
    return;
  }
  given = given.size() == 1 && is_list_or_tuple(given[0]) ? items_of(given[0]) : given;
  std::vector<Term> items = plain.items();
  for (std::size_t i = 0; i < std::min(items.size(), given.size()); ++i) {
    items[i] = stand_in(given[i], items[i]);
  }
  found.emplace_back(slot.target, Term::list(std::move(items)));
}

Tracer::StandIns stand_ins_of(const Form& form, const Values& values, const Call& call) {
  Tracer::StandIns found;
  const std::size_t count = call.positional.size();
  for (std::size_t i = 0; i < std::min(count, form.positional); ++i) {
    const bool takes_rest = form.variadic && i + 1 == form.positional;
    add_stand_in(form.slots[i], call.positional.subspan(i, takes_rest ? count - i : 1), values,
                 found);
  }
  const auto names =
      call.keywords != nullptr ? items_of(call.keywords) : std::span<PyObject* const>();
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const Slot& slot : form.slots) {
      if (PyUnicode_Compare(slot.name, names[i]) == 0 ||
          (slot.alias != nullptr && PyUnicode_Compare(slot.alias, names[i]) == 0)) {
        add_stand_in(slot, {call.positional.data() + count + i, 1}, values, found);
      }
    }
  }
  return found;
}

py::object traced_size(const Tensor& tensor, std::int64_t dim) {
  const std::int64_t size = tensor.size(dim);
  graph::Node* node = tracer().add_builtin(graph::Builtin::size, tracer().node_of(tensor), dim);
  constexpr auto kBorrowed = py::return_value_policy::reference;
  return py::handle(reinterpret_cast<PyObject*>(traced_number_type))(
      py::cast(&tracer(), kBorrowed), py::cast(node, kBorrowed), size);
}

py::object run_handler(const Form& form, const Values& values) {
  const std::string& name = form.op->name;
  if (form.op->method) {
    const auto& self = argument<Tensor>(values.data(), 0);
    if (name == "size" && form.op->parameters.size() == 1) {
      return traced_shape(self);
    }
    if (name == "size" && tracer().varies(self)) {
      return traced_size(self, argument<std::int64_t>(values.data(), 1));
    }
    if (name == "numel") {
      return traced_shape(self).attr("numel")();
    }
    if (name == "stride" || name == "storage_offset") {
      note_size_read(self);
    } else if (name == "numpy") {
      note_value_read(self);
    }
  }
  return run(form, values);
}

bool is_traced_bound(const py::object& bound) {
  return is_traced_number(bound.ptr()) || tensor_in(bound) != nullptr;
}

std::array<py::object, 3> bounds_of(py::handle slice) {
  return {slice.attr("start"), slice.attr("stop"), slice.attr("step")};
}

py::object plain_item(PyObject* item) {
  if (!PySlice_Check(item)) {
    return is_traced_number(item) ? value_of_traced(item)
                                  : py::reinterpret_borrow<py::object>(item);
  }
  std::array bounds = bounds_of(item);
  // A slice of everything is not recorded, but this one is only that at the present size.
  if (bounds[1].is_none() && std::ranges::any_of(bounds, is_traced_bound)) {
    bounds[1] = py::int_(kOpenEnd - 1);
  }
  for (py::object& bound : bounds) {
    const Tensor* tensor = tensor_in(bound);
    if (tensor != nullptr && tensor->numel() == 1 && is_integral(tensor->dtype())) {
      bound = py::int_(tensor->item().to_int());
    } else if (is_traced_number(bound.ptr())) {
      bound = value_of_traced(bound);
    }
  }
  return owned(PySlice_New(bounds[0].ptr(), bounds[1].ptr(), bounds[2].ptr()));
}

}  // namespace

PyTypeObject* traced_number_type = nullptr;

bool has_tracer() {
  return Tracer::current() != nullptr;
}

py::object value_of_traced(py::handle number) {
  return number.attr("_value");
}

graph::Node* node_of_traced(py::handle number) {
  return number.attr("_tracer").cast<Tracer*>() == Tracer::current()
             ? number.attr("_node").cast<graph::Node*>()
             : nullptr;
}

void note_value_read(const Tensor& tensor) {
  if (is_tracing() && tracer().follows(tensor)) {
    warn(
        "Python read the value of a tensor. The graph keeps what followed from this example's "
        "value, such as the branch that was taken");
  }
}

void note_size_read(const Tensor& tensor) {
  if (is_tracing() && tracer().varies(tensor)) {
    warn(
        "len(), nbytes or a stride of a tensor is a constant in the graph. For a size that may "
        "vary, use "
        "size(0) or shape[0]");
  }
}

void pass_on_warnings() {
  for (const std::string& text : tracer().take_warnings()) {
    warn(text);
  }
}

py::object run_traced(const Form& form, const Values& values, const Call& call) {
  if (form.handler != nullptr) {
    return run_handler(form, values);
  }
  const Announcing announcing;
  tracer().announce(*form.op, stand_ins_of(form, values, call));
  if (values[kOutValue] != nullptr && form.op->returns == dispatch::Returns::tuple) {
    tracer().announce_out(argument<std::vector<Tensor>>(values.data(), kOutValue));
  } else if (values[kOutValue] != nullptr) {
    tracer().announce_out({&argument<Tensor>(values.data(), kOutValue), 1});
  }
  py::object result = run(form, values);
  if (const Tensor* tensor = tensor_in(result)) {
    result = wrap(tracer().told_apart(*tensor));
  } else if (form.op->returns == dispatch::Returns::boolean) {
    note_value_read(argument<Tensor>(values.data(), 0));
  }
  pass_on_warnings();
  return result;
}

py::object traced_shape(const Tensor& tensor) {
  py::object plain = size_of(tensor.shape());
  if (!tracer().varies(tensor)) {
    return plain;
  }
  py::list sizes;
  for (std::int64_t dim = 0; dim < tensor.dim(); ++dim) {
    sizes.append(traced_size(tensor, dim));
  }
  return py::type::of(plain)(sizes);
}

Announcing::~Announcing() {
  if (has_tracer()) {
    tracer().forget_announced();
  }
}

py::object plain_key(PyObject* key) {
  if (!PyTuple_Check(key)) {
    return plain_item(key);
  }
  py::list items;
  for (PyObject* item : items_of(key)) {
    items.append(plain_item(item));
  }
  return py::tuple(items);
}

void announce_key(PyObject* key, std::span<const Index> indices) {
  static const dispatch::Op& select = dispatch::find_operator("select");
  static const dispatch::Op& slice = dispatch::find_operator("slice");
  static const dispatch::Op& zeros = dispatch::find_operator("zeros");
  const auto items = PyTuple_Check(key) ? items_of(key) : std::span<PyObject* const>(&key, 1);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Tensor& tensor = indices[i].tensor();
    const Slice& range = indices[i].slice();
    const bool is_scalar = tensor.defined() && tensor.dim() == 0 && is_integral(tensor.dtype());
    if (is_scalar && (tensor.dtype() == DType::boolean || tensor.dtype() == DType::uint8)) {
      note_value_read(tensor);
      tracer().announce(zeros, {});
    } else if (indices[i].kind() == Index::Kind::boolean) {
      tracer().announce(zeros, {});
    } else if (is_scalar) {
      tracer().announce(select, {{2, tensor}});
    } else if (indices[i].kind() == Index::Kind::integer) {
      tracer().announce(select, {{2, stand_in(items[i], indices[i].integer())}});
    } else if (indices[i].kind() == Index::Kind::slice &&
               (range.start != 0 || range.stop != kOpenEnd || range.step != 1)) {
      const auto [start, stop, step] = bounds_of(items[i]);
      tracer().announce(slice, {{2, stand_in(start.ptr(), range.start)},
                                {3, stand_in(stop.ptr(), stop.is_none() ? kOpenEnd : range.stop)},
                                {4, stand_in(step.ptr(), range.step)}});
    }
  }
}

}  // namespace hr::python
