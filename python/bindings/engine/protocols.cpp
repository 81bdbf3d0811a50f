/// The slots of Tensor: Python's operators, conversions to numbers, and subscripts.
#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "python/bindings/engine/engine.h"
#include "python/bindings/engine/function.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/running.h"
#include "python/bindings/engine/tensor_type.h"
#include "python/bindings/engine/traced.h"
#include "tensor_engine/api/index.h"
#include "tensor_engine/core/promotion.h"

namespace hr::python {
namespace {

template <std::size_t kSize>
struct Name {
  constexpr Name(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text.begin()); }
  std::array<char, kSize> text{};
};

py::object as_tensor(PyObject* data, const py::object& dtype = py::none()) {
  return helper("_creation", "as_tensor")(py::handle(data), dtype);
}

/// Python passes the operands in their written order, whichever of them is the tensor.
PyObject* apply(const Function& function, PyObject* a, PyObject* b) {
  return guarded([&] {
    std::array operands{a, b};
    py::object result = function.attempt({operands});
    if (!result && is_ndarray(b)) {
      const py::object converted = as_tensor(b);
      operands[1] = converted.ptr();
      result = function.attempt({operands});
    }
    return result ? result : py::reinterpret_borrow<py::object>(Py_NotImplemented);
  });
}

template <Name kName>
PyObject* binary(PyObject* a, PyObject* b) {
  static const Function& method = method_named(kName.text.data());
  static const Function& function = function_named(kName.text.data());
  return apply(Py_IS_TYPE(a, plain_tensor_type) || tensor_in(a) != nullptr ? method : function, a,
               b);
}

template <Name kName>
PyObject* in_place(PyObject* self, PyObject* other) {
  static const Function& method = method_named(kName.text.data());
  return apply(method, self, other);
}

template <Name kName>
PyObject* unary(PyObject* self) {
  static const Function& method = method_named(kName.text.data());
  return guarded([&] { return method({self}); });
}

template <binaryfunc kPower>
PyObject* power(PyObject* a, PyObject* b, PyObject* modulus) {
  return modulus == Py_None ? kPower(a, b) : Py_NewRef(Py_NotImplemented);
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  static const std::array methods{&method_named("lt"), &method_named("le"), &method_named("eq"),
                                  &method_named("ne"), &method_named("gt"), &method_named("ge")};
  return apply(*methods[static_cast<std::size_t>(relation)], self, other);
}

Py_hash_t hash(PyObject* self) {
  return PyBaseObject_Type.tp_hash(self);
}

int truth(PyObject* self) {
  return guarded(-1, [&] {
    const std::int64_t count = tensor_of(self).numel();
    if (count != 1) {
      throw Error("the truth of a tensor with " + std::to_string(count) +
                  " elements is ambiguous; use any() or all()");
    }
    return PyObject_IsTrue(item_of(tensor_of(self)).ptr());
  });
}

template <unaryfunc kConvert>
PyObject* converted(PyObject* self) {
  return guarded([&] {
    const Tensor& tensor = tensor_of(self);
    if (tensor.numel() != 1) {
      throw std::invalid_argument("a tensor with " + std::to_string(tensor.numel()) +
                                  " elements cannot become one number");
    }
    const py::object number =
        is_complex(tensor.dtype()) ? py::float_(tensor.item().to_double()) : item_of(tensor);
    return owned(kConvert(number.ptr()));
  });
}

PyObject* as_index(PyObject* self) {
  if (tensor_of(self).numel() != 1 || !is_integral(tensor_of(self).dtype())) {
    PyErr_SetString(PyExc_TypeError, "only an integer tensor of one element can be an index");
    return nullptr;
  }
  return converted<PyNumber_Long>(self);
}

Py_ssize_t length(PyObject* self) {
  if (tensor_of(self).dim() == 0) {
    PyErr_SetString(PyExc_TypeError, "a tensor of no dimensions has no length");
    return -1;
  }
  return guarded<Py_ssize_t>(-1, [&] {
    note_size_read(tensor_of(self));
    return tensor_of(self).shape()[0];
  });
}

/// What is between the brackets.
class Subscript {
 public:
  explicit Subscript(PyObject* key) {
    if (is_tracing()) [[unlikely]] {
      announcing_.emplace();
      read(plain_key(key).ptr());
      announce_key(key, indices_);
    } else {
      read(key);
    }
  }

  std::span<const Index> indices() const { return indices_; }

  bool makes_view() const {
    return std::ranges::none_of(indices_, [](const Index& one) { return one.tensor().defined(); });
  }

  /// Lets other threads run, if work with this key on `tensor` and `value` may be long.
  void release(std::optional<Working>& working, const Tensor& tensor, const Tensor& value) const {
    std::int64_t most = tensor.numel();
    for (const Index& one : indices_) {
      most = std::max(most, one.tensor().defined() ? one.tensor().numel() : 0);
    }
    const bool one_element = makes_view() && std::ranges::count(indices_, Index::Kind::integer,
                                                                &Index::kind) == tensor.dim();
    if (most >= kLongWork && !one_element) {
      std::vector<const TensorImpl*> used{tensor.impl().get(), value.impl().get()};
      for (const Index& one : indices_) {
        used.push_back(one.tensor().impl().get());
      }
      working.emplace(std::move(used));
    }
  }

 private:
  void read(PyObject* key) {
    const auto items = PyTuple_Check(key) ? items_of(key) : std::span<PyObject* const>(&key, 1);
    many_.resize(items.size() > few_.size() ? items.size() : 0);
    indices_ = {many_.empty() ? few_.data() : many_.data(), items.size()};
    std::ranges::transform(items, indices_.begin(), index_of);
  }

  static Index index_of(PyObject* item) {
    if (PyLong_CheckExact(item)) {
      return position_of(item);
    }
    if (PySlice_Check(item)) {
      Py_ssize_t start = 0;
      Py_ssize_t stop = 0;
      Py_ssize_t step = 0;
      if (PySlice_Unpack(item, &start, &stop, &step) != 0) {
        throw py::error_already_set();
      }
      return Slice(start, stop, step);
    }
    if (const Tensor* tensor = tensor_in(item)) {
      return *tensor;
    }
    if (item == Py_None || item == Py_Ellipsis) {
      return item == Py_None ? Index(None) : Index(Ellipsis);
    }
    if (const auto number =
            PyLong_Check(item) && !PyBool_Check(item) ? std::nullopt : number_in(item);
        number && number->dtype() == DType::boolean) {
      return number->to_bool();
    }
    if (PyIndex_Check(item) != 0 && !py::hasattr(item, "__len__")) {
      return position_of(item);
    }
    return helper("_creation", "as_index")(py::handle(item)).cast<Tensor>();
  }

  static std::int64_t position_of(PyObject* item) {
    const Py_ssize_t position = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (position == -1 && PyErr_Occurred() != nullptr) {
      throw py::error_already_set();
    }
    return position;
  }

  std::array<Index, 4> few_;
  std::vector<Index> many_;
  std::span<Index> indices_;
  std::optional<Announcing> announcing_;
};

bool is_plain(PyObject* object) {
  return Py_IS_TYPE(object, plain_tensor_type) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PySlice_Check(object) || object == Py_None ||
         object == Py_Ellipsis;
}

py::object overridden_subscript(const char* name, std::initializer_list<PyObject*> arguments) {
  const bool plain = std::ranges::all_of(arguments, [](PyObject* object) {
    return is_plain(object) ||
           (PyTuple_CheckExact(object) && std::ranges::all_of(items_of(object), is_plain));
  });
  return plain ? py::object() : overridden(py::object(tensor_type().attr(name)), {arguments});
}

PyObject* subscript(PyObject* self, PyObject* written) {
  return guarded([&] {
    if (py::object result = overridden_subscript("__getitem__", {self, written})) {
      return result;
    }
    const Subscript key(written);
    std::optional<Working> working;
    if (!key.makes_view()) {
      key.release(working, tensor_of(self), {});
    }
    Tensor result = get_item(tensor_of(self), key.indices());
    working.reset();
    return wrap(std::move(result));
  });
}

int assign(PyObject* self, PyObject* written, PyObject* given) {
  return guarded(-1, [&] {
    if (given == nullptr) {
      throw TypeError("a tensor's elements cannot be deleted");
    }
    if (overridden_subscript("__setitem__", {self, written, given})) {
      return 0;
    }
    const Tensor& tensor = tensor_of(self);
    py::object traced;
    if (is_traced_number(given)) [[unlikely]] {
      traced = py::handle(function_named("scalar_tensor").object)(
          py::handle(given), py::arg("dtype") = object_of(tensor.dtype()));
      given = traced.ptr();
    }
    const Tensor* whole = tensor_in(given);
    const std::optional<Scalar> number = whole == nullptr ? number_in(given) : std::nullopt;
    const Operand value = whole != nullptr ? *whole
                          : number         ? recycled_number(*number)
                                   : as_tensor(given, object_of(tensor.dtype())).cast<Tensor>();
    const Subscript key(written);
    std::optional<Working> working;
    key.release(working, tensor, value.tensor());
    set_item(tensor, key.indices(), value);
    working.reset();
    if (is_tracing()) [[unlikely]] {
      pass_on_warnings();
    }
    return 0;
  });
}

PyObject* row(PyObject* self, Py_ssize_t position) {
  return guarded([&] { return owned(subscript(self, py::int_(position).ptr())); });
}

}  // namespace

void add_protocols(std::vector<PyType_Slot>& slots) {
  slots.insert(slots.end(), {slot(Py_nb_add, binary<"add">),
                             slot(Py_nb_subtract, binary<"sub">),
                             slot(Py_nb_multiply, binary<"mul">),
                             slot(Py_nb_true_divide, binary<"div">),
                             slot(Py_nb_floor_divide, binary<"floor_divide">),
                             slot(Py_nb_remainder, binary<"remainder">),
                             slot(Py_nb_power, power<binary<"pow">>),
                             slot(Py_nb_matrix_multiply, binary<"matmul">),
                             slot(Py_nb_and, binary<"bitwise_and">),
                             slot(Py_nb_or, binary<"bitwise_or">),
                             slot(Py_nb_xor, binary<"bitwise_xor">),
                             slot(Py_nb_lshift, binary<"bitwise_left_shift">),
                             slot(Py_nb_rshift, binary<"bitwise_right_shift">),
                             slot(Py_nb_inplace_add, in_place<"add_">),
                             slot(Py_nb_inplace_subtract, in_place<"sub_">),
                             slot(Py_nb_inplace_multiply, in_place<"mul_">),
                             slot(Py_nb_inplace_true_divide, in_place<"div_">),
                             slot(Py_nb_inplace_floor_divide, in_place<"floor_divide_">),
                             slot(Py_nb_inplace_remainder, in_place<"remainder_">),
                             slot(Py_nb_inplace_power, power<in_place<"pow_">>),
                             slot(Py_nb_inplace_and, in_place<"bitwise_and_">),
                             slot(Py_nb_inplace_or, in_place<"bitwise_or_">),
                             slot(Py_nb_inplace_xor, in_place<"bitwise_xor_">),
                             slot(Py_nb_inplace_lshift, in_place<"bitwise_left_shift_">),
                             slot(Py_nb_inplace_rshift, in_place<"bitwise_right_shift_">),
                             slot(Py_nb_negative, unary<"neg">),
                             slot(Py_nb_positive, unary<"positive">),
                             slot(Py_nb_absolute, unary<"abs">),
                             slot(Py_nb_invert, unary<"bitwise_not">),
                             slot(Py_nb_bool, truth),
                             slot(Py_nb_int, converted<PyNumber_Long>),
                             slot(Py_nb_float, converted<PyNumber_Float>),
                             slot(Py_nb_index, as_index),
                             slot(Py_tp_richcompare, compare),
                             slot(Py_tp_hash, hash),
                             slot(Py_mp_length, length),
                             slot(Py_mp_subscript, subscript),
                             slot(Py_mp_ass_subscript, assign),
                             slot(Py_sq_length, length),
                             slot(Py_sq_item, row)});
}

}  // namespace hr::python
