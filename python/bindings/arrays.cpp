/// The NumPy and buffer protocol half of exchange.h.
#include <pybind11/numpy.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "python/bindings/exchange.h"
#include "tensor_engine/core/layout.h"

namespace hr::python {
namespace {

// The struct module's codes, in the order of DType. bfloat16 has none.
constexpr std::array<const char*, kDTypeCount> kFormats = {
    "?", "B", "b", "h", "i", "l", "e", nullptr, "f", "d", "Zf", "Zd", "H", "I", "L"};

const char* format_of(const Tensor& tensor) {
  const char* format = kFormats[static_cast<std::size_t>(tensor.dtype())];
  if (!tensor.device().is_cpu()) {
    throw TypeError("NumPy and the buffer protocol cannot hold a tensor on " +
                    to_string(tensor.device()) + "; call cpu() first");
  }
  if (format == nullptr) {
    throw TypeError("NumPy and the buffer protocol cannot hold " + Value(tensor).describe() +
                    "; use DLPack");
  }
  return format;
}

std::optional<DType> dtype_of(std::string_view format, std::size_t size) {
  if (format.starts_with('@') || format.starts_with('=') || format.starts_with('<')) {
    format.remove_prefix(1);
  }
  const auto among = [format](std::string_view codes) {
    return format.size() == 1 && codes.find(format[0]) != std::string_view::npos;
  };
  return among("?")                         ? find_dtype(DTypeKind::boolean, size)
         : among("bhilqn")                  ? find_dtype(DTypeKind::signed_integer, size)
         : among("BHILQNc")                 ? find_dtype(DTypeKind::unsigned_integer, size)
         : among("efd")                     ? find_dtype(DTypeKind::floating, size)
         : format == "Zf" || format == "Zd" ? find_dtype(DTypeKind::complex, size)
                                            : std::nullopt;
}

/// Strides in elements, or nothing if the memory is not aligned to whole ones.
std::optional<Dims> element_strides(const void* data, const Py_ssize_t* steps, std::size_t count,
                                    DType dtype) {
  const auto size = static_cast<Py_ssize_t>(item_size(dtype));
  if (!is_aligned(data, dtype)) {
    return std::nullopt;
  }
  Dims strides;
  for (const Py_ssize_t step : std::span(steps, count)) {
    if (step % size != 0) {
      return std::nullopt;
    }
    strides.push_back(step / size);
  }
  return strides;
}

std::vector<Py_ssize_t> byte_strides(const Tensor& tensor) {
  std::vector<Py_ssize_t> steps(tensor.strides().begin(), tensor.strides().end());
  for (Py_ssize_t& step : steps) {
    step *= static_cast<Py_ssize_t>(item_size(tensor.dtype()));
  }
  return steps;
}

/// Reads the array's own fields, which is several times faster than asking it for a buffer.
std::optional<Value> view_ndarray(py::handle object) {
  const auto array = py::reinterpret_borrow<py::array>(object);
  const py::dtype type = array.dtype();
  const std::optional<DType> dtype =
      find_dtype(static_cast<DTypeKind>(type.kind()), static_cast<std::size_t>(type.itemsize()));
  if (!dtype || type.byteorder() == '>') {
    return std::nullopt;
  }
  const auto count = static_cast<std::size_t>(array.ndim());
  std::optional<Dims> strides = element_strides(array.data(), array.strides(), count, *dtype);
  if (!strides) {
    return std::nullopt;
  }
  Tensor tensor = Tensor::from_blob(const_cast<void*>(array.data()), *dtype,
                                    Dims(std::span(array.shape(), count)), std::move(*strides),
                                    [owner = object.ptr()] { Ref::release(owner); },
                                    {.read_only = !array.writeable()});
  object.inc_ref();
  return tensor;
}

std::optional<Value> view_numpy_scalar(py::handle object, std::string_view type) {
  // These collate to the same dtypes as Python's own numbers, and so may be mixed with them.
  if (type == "int64") {
    return object.cast<std::int64_t>();
  }
  if (type == "float64") {
    return PyFloat_AS_DOUBLE(object.ptr());
  }
  if (type == "bool" || type == "bool_") {
    return object.cast<bool>();
  }
  for (int i = 0; i < kDTypeCount; ++i) {
    if (name_of(static_cast<DType>(i)) == type) {
      return from_buffer(object).clone();
    }
  }
  return std::nullopt;
}

/// Null until the program itself has imported torch.
py::handle torch_tensor_type() {
  static py::handle type;  // guarded by the GIL
  if (!type) {
    if (PyObject* torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch")) {
      type = py::getattr(torch, "Tensor", py::handle()).release();
    }
  }
  return type;
}

/// Whether there is nothing to a torch tensor but the numbers in its memory.
bool is_bare(py::handle tensor, bool complex) {
  static PyObject* const requires_grad = PyUnicode_InternFromString("requires_grad");
  static PyObject* const is_neg = PyUnicode_InternFromString("is_neg");
  static PyObject* const is_conj = PyUnicode_InternFromString("is_conj");
  const auto is_false = [](PyObject* answer) {
    if (answer == nullptr) {
      throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(answer).ptr() == Py_False;
  };
  return is_false(PyObject_GetAttr(tensor.ptr(), requires_grad)) &&
         is_false(PyObject_CallMethodNoArgs(tensor.ptr(), is_neg)) &&
         (!complex || is_false(PyObject_CallMethodNoArgs(tensor.ptr(), is_conj)));
}

const void* peek_torch(py::handle tensor, DType dtype, const Dims& shape) {
  return is_bare(tensor, kind_of(dtype) == DTypeKind::complex) ? peek_dlpack(tensor, dtype, shape)
                                                               : nullptr;
}

const void* peek_ndarray(py::handle object, DType dtype, const Dims& shape) {
  const auto array = py::reinterpret_borrow<py::array>(object);
  const py::dtype type = array.dtype();
  const bool fits =
      type.kind() == static_cast<char>(kind_of(dtype)) && type.byteorder() != '>' &&
      static_cast<std::size_t>(type.itemsize()) == item_size(dtype) &&
      (array.flags() & py::array::c_style) != 0 &&
      std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim());
  return fits ? array.data() : nullptr;
}

std::optional<Value> view_torch(py::handle tensor) {
  static py::handle convert;  // guarded by the GIL, which an import may give up
  if (!convert) {
    convert = py::object(py::module_::import("torch.utils.dlpack").attr("to_dlpack")).release();
  }
  if (!is_bare(tensor, true) || !tensor.attr("is_cpu").cast<bool>()) {
    return std::nullopt;
  }
  // What is left to fail is sparse, nested or quantized, or has a dtype that headrace lacks.
  try {
    return from_dlpack(convert(tensor));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) {
      throw;
    }
    return std::nullopt;
  } catch (const TypeError&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_aligned(const void* data, DType dtype) {
  const std::size_t alignment = item_size(dtype) / (kind_of(dtype) == DTypeKind::complex ? 2 : 1);
  return (reinterpret_cast<std::uintptr_t>(data) & (alignment - 1)) == 0;
}

py::buffer_info buffer_of(const Tensor& tensor) {
  return {tensor.raw_data(),
          static_cast<Py_ssize_t>(item_size(tensor.dtype())),
          format_of(tensor),
          tensor.dim(),
          std::vector<Py_ssize_t>(tensor.shape().begin(), tensor.shape().end()),
          byte_strides(tensor),
          tensor.storage()->read_only()};
}

Tensor from_buffer(py::handle object) {
  const py::memoryview view(py::reinterpret_borrow<py::object>(object));
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(view.ptr());
  const auto dtype = dtype_of(buffer.format, static_cast<std::size_t>(buffer.itemsize));
  if (!dtype || buffer.suboffsets != nullptr) {
    throw TypeError("headrace has no dtype for the buffer format " + quote(buffer.format));
  }
  const auto count = static_cast<std::size_t>(buffer.ndim);
  std::optional<Dims> strides = element_strides(buffer.buf, buffer.strides, count, *dtype);
  if (!strides) {
    throw std::invalid_argument("the buffer's elements are not aligned; copy it first");
  }
  Tensor tensor =
      Tensor::from_blob(buffer.buf, *dtype, Dims(std::span<const Py_ssize_t>(buffer.shape, count)),
                        std::move(*strides), [owner = view.ptr()] { Ref::release(owner); },
                        {.read_only = buffer.readonly != 0});
  view.inc_ref();
  return tensor;
}

py::object to_numpy(const Tensor& tensor) {
  const std::string_view format = format_of(tensor);
  const std::string code = format == "Zf" ? "F" : format == "Zd" ? "D" : std::string(format);
  // The base is an alias, since the tensor itself may be given other memory.
  py::array array(py::dtype(code),
                  std::vector<Py_ssize_t>(tensor.shape().begin(), tensor.shape().end()),
                  byte_strides(tensor), tensor.raw_data(), py::cast(detached(tensor)));
  if (tensor.storage()->read_only()) {
    array.attr("flags").attr("writeable") = false;
  }
  return array;
}

std::optional<Value> plain_array(py::handle object) {
  // By name, so that NumPy is never imported to find out that something is not one of its own.
  const PyTypeObject* type = Py_TYPE(object.ptr());
  const std::string_view name = type->tp_name;
  if (name.starts_with("numpy.")) {
    return name == "numpy.ndarray" ? view_ndarray(object)
                                   : view_numpy_scalar(object, name.substr(6));
  }
  if (name == "Tensor" && py::type::handle_of(object).is(torch_tensor_type())) {
    return view_torch(object);
  }
  return std::nullopt;
}

Peeker peeker_for(py::handle array) {
  if (std::string_view(Py_TYPE(array.ptr())->tp_name) == "numpy.ndarray") {
    return peek_ndarray;
  }
  return py::type::handle_of(array).is(torch_tensor_type()) ? peek_torch : nullptr;
}

}  // namespace hr::python
