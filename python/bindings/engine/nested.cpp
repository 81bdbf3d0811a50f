/// Nested lists of numbers to a tensor, and back.

#include <optional>

#include "base/error.h"
#include "python/bindings/engine/engine.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/traced.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/copy.h"

namespace hr::python {
namespace {

constexpr std::size_t kMostDimensions = 64;

/// Other threads run while this one waits for a GPU.
Tensor fetched(const Tensor& tensor) {
  const Tensor alias = detached(tensor);
  return alias.device().is_cpu() ? alias : without_gil([&] { return on_host(alias); });
}

bool is_python_number(PyObject* object) {
  return PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object);
}

/// Reads `data` once, since Python code that runs meanwhile may change it.
class Reader {
 public:
  Reader(py::handle data, std::optional<DType> dtype) : wanted_(dtype) { read(data.ptr(), 0); }

  Tensor tensor() const {
    const DType dtype = wanted_.value_or(found_.value_or(get_default_dtype()));
    Tensor result = allocate(shape_, dtype, Device::cpu());
    const auto item = static_cast<std::int64_t>(item_size(dtype));
    std::int64_t at = 0;
    for (const py::object& leaf : leaves_) {
      if (const Tensor* block = tensor_in(leaf)) {
        cpu::copy(
            Tensor(result.storage(), dtype, block->shape(), contiguous_strides(block->shape()), at),
            *block);
        at += block->numel();
      } else {
        store(result.raw_data() + item * at++, dtype, leaf.ptr());
      }
    }
    return result;
  }

 private:
  static void store(std::byte* target, DType dtype, PyObject* number) {
    if (PyLong_CheckExact(number) && (dtype == DType::uint64 || !is_integral(dtype))) {
      // These hold integers past int64.
      if (dtype == DType::uint64) {
        *reinterpret_cast<std::uint64_t*>(target) = PyLong_AsUnsignedLongLong(number);
      } else {
        cpu::store_scalar(target, dtype, PyLong_AsDouble(number));
      }
      if (PyErr_Occurred() != nullptr) {
        throw py::error_already_set();
      }
      return;
    }
    const Scalar value = *number_in(number);
    if (is_complex(value.dtype()) && !is_complex(dtype) && dtype != DType::boolean) {
      throw TypeError("tensor: a complex number cannot become " + std::string(name_of(dtype)));
    }
    if (is_integral(dtype) && dtype != DType::boolean && dtype != value.dtype()) {
      cpu::check_fits("tensor", value, dtype);
    }
    cpu::store_scalar(target, dtype, value);
  }

  void read(PyObject* object, std::size_t depth) {
    if (is_python_number(object)) {
      const DType real = get_default_dtype();
      end_at(depth, PyBool_Check(object)         ? DType::boolean
                    : PyLong_Check(object)       ? DType::int64
                    : PyFloat_CheckExact(object) ? real
                                                 : complex_dtype(real));
      leaves_.push_back(py::reinterpret_borrow<py::object>(object));
    } else if (is_traced_number(object)) {
      read(py::handle(object).attr("_escaped")().ptr(), depth);
    } else if (is_list_or_tuple(object)) {
      const py::object items = owned(PySequence_Tuple(object));
      enter(depth, Py_SIZE(items.ptr()));
      for (PyObject* item : items_of(items.ptr())) {
        read(item, depth + 1);
      }
    } else if (const Tensor* block = tensor_in(object)) {
      note_value_read(*block);
      for (const std::int64_t size : block->shape()) {
        enter(depth++, size);
      }
      end_at(depth, block->dtype());
      leaves_.push_back(wrap(fetched(*block)));
    } else {
      read(helper("_creation", "plain")(py::handle(object)).ptr(), depth);
    }
  }

  void enter(std::size_t depth, std::int64_t size) {
    if (depth >= kMostDimensions) {
      throw std::invalid_argument("tensor: the data has more than 64 dimensions");
    }
    if (depth == shape_.size() && !found_) {
      shape_.push_back(size);
    } else if (depth >= shape_.size()) {
      throw TypeError("tensor: expected a number at dimension " + std::to_string(depth) +
                      ", found a sequence");
    } else if (shape_[depth] != size) {
      throw std::invalid_argument("tensor: expected a sequence of length " +
                                  std::to_string(shape_[depth]) + " at dimension " +
                                  std::to_string(depth) + ", found " + std::to_string(size));
    }
  }

  void end_at(std::size_t depth, DType dtype) {
    if (depth != shape_.size()) {
      throw TypeError("tensor: expected a sequence at dimension " + std::to_string(depth) +
                      ", found a number");
    }
    found_ = !found_ || *found_ == dtype || wanted_ ? dtype : promote_types(*found_, dtype);
  }

  std::optional<DType> wanted_;
  std::optional<DType> found_;
  Dims shape_;
  std::vector<py::object> leaves_;
};

py::object rows_of(const Tensor& tensor, const std::byte* data, std::size_t dim) {
  if (dim == tensor.shape().size()) {
    return element_at(data, tensor.dtype());
  }
  const std::int64_t step =
      tensor.numel() == 0
          ? 0
          : tensor.strides()[dim] * static_cast<std::int64_t>(item_size(tensor.dtype()));
  py::object rows = owned(PyList_New(tensor.shape()[dim]));
  for (std::int64_t i = 0; i < tensor.shape()[dim]; ++i) {
    PyList_SET_ITEM(rows.ptr(), i, rows_of(tensor, data + i * step, dim + 1).release().ptr());
  }
  return rows;
}

}  // namespace

py::object item_of(const Tensor& tensor) {
  note_value_read(tensor);
  if (tensor.numel() != 1) {
    throw Error("a tensor with " + std::to_string(tensor.numel()) +
                " elements cannot become one number");
  }
  return element_at(tensor.device().is_cpu() ? tensor.raw_data() : fetched(tensor).raw_data(),
                    tensor.dtype());
}

py::object nested_lists(const Tensor& tensor) {
  note_value_read(tensor);
  if (tensor.shape().size() > 16 * kMostDimensions) {
    throw Error("tolist: the tensor has too many dimensions");
  }
  // A collection may run any code, which could resize the tensor itself.
  const Tensor alias = fetched(tensor);
  return rows_of(alias, alias.raw_data(), 0);
}

void bind_nested(py::module_& module) {
  module.def("from_nested", [](py::handle data, py::handle dtype) {
    if (!dtype.is_none() && !dtype_in(dtype.ptr())) {
      throw TypeError(std::string("expected a dtype, found ") + Py_TYPE(dtype.ptr())->tp_name);
    }
    const Tensor made = Reader(data, dtype_in(dtype.ptr())).tensor();
    // Each run of a graph needs a literal of its own, since it may write to it.
    return is_tracing() ? made.clone() : made;
  });
}

}  // namespace hr::python
