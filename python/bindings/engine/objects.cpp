#include "python/bindings/engine/objects.h"

#include <pybind11/native_enum.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "python/bindings/engine/traced.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cuda/abi.h"

namespace hr::python {
namespace {

// These live as long as the process.
std::array<PyObject*, kDTypeCount> dtypes;
std::array<PyObject*, 4> memory_formats;
PyObject* device_type;
PyObject* cpu_device;
std::array<PyObject*, cuda::kMaxDevices> gpu_devices;
PyTypeObject* size_type;

template <class Enum, std::size_t kCount>
std::optional<Enum> member_in(PyObject* object, const std::array<PyObject*, kCount>& members) {
  const auto* found = std::find(members.begin(), members.end(), object);
  return found == members.end() ? std::nullopt
                                : std::optional(static_cast<Enum>(found - members.begin()));
}

std::int64_t int64_of(PyObject* integer) {
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow != 0) {
    throw Error("an integer overflows: it does not fit in 64 bits");
  }
  return value;
}

/// By name, so that NumPy is never imported to find out that something is not one of its own.
std::optional<Scalar> numpy_number_in(PyObject* object) {
  const std::string_view name = Py_TYPE(object)->tp_name;
  if (name.starts_with("numpy.bool")) {
    return Scalar(PyObject_IsTrue(object) == 1);
  }
  if (name.starts_with("numpy.float") || name == "numpy.longdouble") {
    return Scalar(PyFloat_AsDouble(object));
  }
  if (name.starts_with("numpy.complex")) {
    const Py_complex value = PyComplex_AsCComplex(object);
    return Scalar(std::complex(value.real, value.imag));
  }
  if (name.starts_with("numpy.") && !is_ndarray(object) && PyIndex_Check(object) != 0) {
    return Scalar(int64_of(owned(PyNumber_Index(object)).ptr()));
  }
  return std::nullopt;
}

/// A tuple that was made from a Size is one too.
PyObject* as_size(PyObject* result) {
  if (result != nullptr && PyTuple_CheckExact(result)) {
    Py_SETREF(result, PyObject_CallOneArg(reinterpret_cast<PyObject*>(size_type), result));
  }
  return result;
}

PyObject* size_item(PyObject* self, PyObject* key) {
  return as_size(PyTuple_Type.tp_as_mapping->mp_subscript(self, key));
}

PyObject* size_joined(PyObject* self, PyObject* other) {
  return as_size(PyTuple_Type.tp_as_sequence->sq_concat(self, other));
}

PyObject* size_repeated(PyObject* self, Py_ssize_t count) {
  return as_size(PyTuple_Type.tp_as_sequence->sq_repeat(self, count));
}

PyObject* size_text(PyObject* self) {
  return guarded([&] { return py::str("headrace.Size({})").format(owned(PySequence_List(self))); });
}

PyObject* size_product(PyObject* self, PyObject* /*none*/) {
  return guarded([&] { return py::module_::import("math").attr("prod")(py::handle(self)); });
}

void bind_size(py::module_& module) {
  static std::array<PyMethodDef, 2> methods{
      {{"numel", size_product, METH_NOARGS, "The product of the sizes."}}};
  std::array<PyType_Slot, 7> slots{
      {slot(Py_mp_subscript, size_item),
       slot(Py_sq_concat, size_joined),
       slot(Py_sq_repeat, size_repeated),
       slot(Py_tp_repr, size_text),
       {Py_tp_methods, methods.data()},
       {Py_tp_doc, const_cast<char*>("The shape of a tensor: a tuple of integers.")}}};
  PyType_Spec spec{"headrace.Size", 0, 0, Py_TPFLAGS_DEFAULT, slots.data()};
  py::object type =
      owned(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(&PyTuple_Type)));
  module.attr("Size") = type;
  size_type = reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

void bind_dtype(py::module_& module) {
  py::native_enum<DType> members(module, "dtype", "enum.Enum", "The type of a tensor's elements.");
  for (int i = 0; i < kDTypeCount; ++i) {
    members.value(std::string(name_of(static_cast<DType>(i))).c_str(), static_cast<DType>(i));
  }
  members.finalize();
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    dtypes[i] = py::cast(static_cast<DType>(i)).release().ptr();
  }
  module.attr("dtype").attr("itemsize") =
      py::module_::import("builtins").attr("property")(py::cpp_function(&item_size));
}

py::object filled(py::object tuple, const Dims& values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, owned(PyLong_FromLongLong(values[i])).release().ptr());
  }
  return tuple;
}

}  // namespace

void bind_objects(py::module_& module) {
  bind_dtype(module);
  bind_size(module);
  device_type = helper("_places", "device").release().ptr();
  cpu_device = py::handle(device_type)("cpu").release().ptr();
  for (std::size_t i = 0; i < gpu_devices.size(); ++i) {
    gpu_devices[i] = py::handle(device_type)(i).release().ptr();
  }
  for (std::size_t i = 0; i < memory_formats.size(); ++i) {
    memory_formats[i] = helper("_places", "memory_format")(i).release().ptr();
  }
}

void raise_in_python() {
  py::detail::try_translate_exceptions();
}

bool is_ndarray(PyObject* object) {
  for (const PyTypeObject* type = Py_TYPE(object); type != nullptr; type = type->tp_base) {
    if (std::strcmp(type->tp_name, "numpy.ndarray") == 0) {
      return true;
    }
  }
  return false;
}

std::optional<std::int64_t> integer_in(PyObject* object) {
  if (PyLong_CheckExact(object)) [[likely]] {
    return int64_of(object);
  }
  if (is_traced_number(object)) {
    return integer_in(value_of_traced(object).ptr());
  }
  if (PyIndex_Check(object) == 0 || PyBool_Check(object) || tensor_in(object) != nullptr) {
    return std::nullopt;
  }
  // Every array has __index__, and most refuse it.
  PyObject* integer = PyNumber_Index(object);
  if (integer == nullptr && PyErr_ExceptionMatches(PyExc_TypeError) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  return int64_of(owned(integer).ptr());
}

std::optional<Scalar> number_in(PyObject* object) {
  if (PyLong_Check(object)) {
    return PyBool_Check(object) ? Scalar(object == Py_True) : Scalar(int64_of(object));
  }
  if (PyFloat_Check(object)) {
    return Scalar(PyFloat_AS_DOUBLE(object));
  }
  if (PyComplex_Check(object)) {
    return Scalar(std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)));
  }
  return is_traced_number(object) ? number_in(value_of_traced(object).ptr())
                                  : numpy_number_in(object);
}

std::optional<DType> dtype_in(PyObject* object) {
  if (PyType_Check(object)) {
    const auto* type = reinterpret_cast<PyTypeObject*>(object);
    return type == &PyFloat_Type     ? std::optional(DType::float64)
           : type == &PyLong_Type    ? std::optional(DType::int64)
           : type == &PyBool_Type    ? std::optional(DType::boolean)
           : type == &PyComplex_Type ? std::optional(DType::complex128)
                                     : std::nullopt;
  }
  return member_in<DType>(object, dtypes);
}

std::optional<Device> device_in(PyObject* object) {
  if (object == cpu_device ||
      (PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, "cpu") == 0)) {
    return Device();
  }
  if (PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, "cuda") == 0) {
    return Device::cuda();
  }
  if (const std::optional<int> index = member_in<int>(object, gpu_devices)) {
    return Device::cuda(*index);
  }
  auto device = py::reinterpret_borrow<py::object>(object);
  if (PyUnicode_Check(object) || PyLong_CheckExact(object)) {
    device = py::handle(device_type)(device);
  } else if (!py::isinstance(object, device_type)) {
    return std::nullopt;
  }
  if (PyUnicode_CompareWithASCIIString(device.attr("_type").ptr(), "cpu") == 0) {
    return Device();
  }
  const py::object index = device.attr("_index");
  return Device::cuda(index.is_none() ? -1 : index.cast<int>());
}

std::optional<MemoryFormat> memory_format_in(PyObject* object) {
  return member_in<MemoryFormat>(object, memory_formats);
}

py::object object_of(DType dtype) {
  return py::reinterpret_borrow<py::object>(dtypes[static_cast<std::size_t>(dtype)]);
}

py::object object_of(Device device) {
  if (device.is_cuda() && (device.index < 0 || device.index >= cuda::kMaxDevices)) {
    return py::handle(device_type)(to_string(device));
  }
  return py::reinterpret_borrow<py::object>(device.is_cpu() ? cpu_device
                                                            : gpu_devices[device.index]);
}

py::object object_of(MemoryFormat format) {
  return py::reinterpret_borrow<py::object>(memory_formats[static_cast<std::size_t>(format)]);
}

py::object plain_tuple(const Dims& values) {
  return filled(owned(PyTuple_New(static_cast<Py_ssize_t>(values.size()))), values);
}

py::object size_of(const Dims& shape) {
#if PY_VERSION_HEX < 0x030E0000
  return filled(owned(size_type->tp_alloc(size_type, static_cast<Py_ssize_t>(shape.size()))),
                shape);
#else
  // A tuple now keeps its hash, which only its own constructor prepares.
  return owned(as_size(plain_tuple(shape).release().ptr()));
#endif
}

py::object element_at(const std::byte* data, DType dtype) {
  if (dtype == DType::float32) {
    return py::float_(*reinterpret_cast<const float*>(data));
  }
  if (dtype == DType::int64) {
    return py::int_(*reinterpret_cast<const std::int64_t*>(data));
  }
  if (dtype == DType::uint64) {
    return py::int_(*reinterpret_cast<const std::uint64_t*>(data));
  }
  const Scalar value = cpu::load_scalar(data, dtype);
  switch (value.dtype()) {
    case DType::boolean:
      return py::bool_(value.to_bool());
    case DType::int64:
      return py::int_(value.to_int());
    case DType::float64:
      return py::float_(value.to_complex().real());
    default:
      return owned(PyComplex_FromDoubles(value.to_complex().real(), value.to_complex().imag()));
  }
}

}  // namespace hr::python
