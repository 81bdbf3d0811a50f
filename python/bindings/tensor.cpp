/// hr.Tensor and hr.dtype.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "base/error.h"
#include "python/bindings/convert.h"
#include "python/bindings/exchange.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

struct Boxed : Tensor {};

py::tuple tuple_of(const Dims& dims) {
  return py::cast(std::vector<std::int64_t>(dims.begin(), dims.end()));
}

Dims dims_of(py::handle sizes) {
  Dims dims;
  for (const py::handle size : sizes) {
    dims.push_back(py::module_::import("operator").attr("index")(size).cast<std::int64_t>());
  }
  return dims;
}

/// Takes both f(2, 3) and f((2, 3)).
Dims dims_in(const py::args& sizes) {
  const bool packed = sizes.size() == 1 && py::isinstance<py::sequence>(sizes[0]);
  return dims_of(packed ? py::object(sizes[0]) : py::object(sizes));
}

std::int64_t integer_in(py::handle index) {
  if (PyBool_Check(index.ptr()) || PyIndex_Check(index.ptr()) == 0) {
    throw TypeError(std::string("a tensor is indexed by integers, slices and ..., not by ") +
                    Py_TYPE(index.ptr())->tp_name);
  }
  const Py_ssize_t number = PyNumber_AsSsize_t(index.ptr(), PyExc_IndexError);
  if (PyErr_Occurred() != nullptr) {
    throw py::error_already_set();
  }
  return number;
}

Tensor subscript(Tensor tensor, const py::object& key) {
  const py::tuple indices = py::isinstance<py::tuple>(key) ? py::tuple(key) : py::make_tuple(key);
  std::int64_t dim = 0;
  auto remaining = static_cast<std::int64_t>(indices.size());
  for (const py::handle index : indices) {
    --remaining;
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (index.ptr() == Py_Ellipsis) {
      dim = std::max(dim, tensor.dim() - remaining);
    } else if (!PySlice_Check(index.ptr())) {
      tensor = tensor.select(dim, integer_in(index));
    } else if (PySlice_Unpack(index.ptr(), &start, &stop, &step) == 0) {
      tensor = tensor.slice(dim++, start, stop, step);
    } else {
      throw py::error_already_set();
    }
  }
  return tensor;
}

/// The same memory as another dtype of equal size.
Tensor reinterpreted(const Tensor& tensor, DType dtype) {
  if (item_size(dtype) != item_size(tensor.dtype())) {
    throw std::invalid_argument("the two dtypes differ in size");
  }
  return {tensor.storage(), dtype, tensor.shape(), tensor.strides(), tensor.storage_offset()};
}

/// The bytes and strides of a dense tensor like `tensor`, from which `from_bytes` rebuilds it.
py::tuple to_bytes(const Tensor& tensor) {
  const Tensor dense = tensor.is_dense() ? tensor : tensor.contiguous();
  const auto offset = dense.raw_data() - dense.storage()->data();
  const Tensor bytes(dense.storage(), DType::uint8, {static_cast<std::int64_t>(dense.nbytes())},
                     {1}, offset);
  return py::make_tuple(bytes, tuple_of(dense.strides()));
}

Tensor from_bytes(py::handle buffer, DType dtype, py::handle shape, py::handle strides) {
  Tensor bytes = from_buffer(buffer);
  const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.raw_data()) % item_size(dtype) == 0;
  if (bytes.storage()->read_only() || !aligned) {
    bytes = bytes.clone();
  }
  return {bytes.storage(), dtype, dims_of(shape), dims_of(strides)};
}

py::capsule export_dlpack(const Tensor& self, const py::object& /*stream*/,
                          std::optional<std::pair<int, int>> max_version,
                          std::optional<std::pair<int, int>> dl_device, std::optional<bool> copy) {
  if (dl_device && dl_device->first != 1) {
    throw py::buffer_error("a tensor cannot be exported to another device");
  }
  return to_dlpack(copy.value_or(false) ? self.clone() : self,
                   max_version && max_version->first >= 1);
}

void bind_dtype(py::module_& module) {
  py::native_enum<DType> members(module, "dtype", "enum.Enum", "The type of a tensor's elements.");
  for (int i = 0; i < kDTypeCount; ++i) {
    members.value(std::string(name_of(static_cast<DType>(i))).c_str(), static_cast<DType>(i));
  }
  members.finalize();
  const py::object dtype = module.attr("dtype");
  const auto text = [](DType self) { return "headrace." + std::string(name_of(self)); };
  for (const char* method : {"__repr__", "__str__"}) {
    dtype.attr(method) = py::cpp_function(text, py::name(method), py::is_method(dtype));
  }
  dtype.attr("itemsize") =
      py::module_::import("builtins").attr("property")(py::cpp_function(&item_size));
  dtype.attr("__module__") = "headrace";
}

}  // namespace

py::handle tensor_type() {
  static const py::handle type = py::type::of<Boxed>().release();
  return type;
}

const Tensor* tensor_in(py::handle object) {
  return py::isinstance<Boxed>(object) ? object.cast<const Boxed*>() : nullptr;
}

py::object wrap(Tensor tensor) {
  return tensor.defined() ? py::cast(Boxed{std::move(tensor)}) : py::none();
}

void bind_tensor(py::module_& module) {
  using namespace py::literals;
  bind_dtype(module);
  py::class_<Boxed> tensor(module, "Tensor", py::buffer_protocol(),
                           "A strided view of memory, shared without a copy through DLPack and "
                           "the buffer protocol.");
  tensor.attr("__module__") = "headrace";
  tensor.def_buffer([](Boxed& self) { return buffer_of(self); })
      .def_property_readonly("shape", [](const Tensor& self) { return tuple_of(self.shape()); })
      .def_property_readonly("dtype", &Tensor::dtype)
      .def_property_readonly("ndim", &Tensor::dim)
      .def_property_readonly("nbytes", &Tensor::nbytes)
      .def_property_readonly("is_cpu", [](const Tensor& self) { return self.device().is_cpu(); })
      .def("dim", &Tensor::dim)
      .def("numel", &Tensor::numel)
      .def("size", [](const Tensor& self) { return tuple_of(self.shape()); })
      .def("size", &Tensor::size, "dim"_a)
      .def("stride", [](const Tensor& self) { return tuple_of(self.strides()); })
      .def("storage_offset", &Tensor::storage_offset)
      .def("data_ptr",
           [](const Tensor& self) { return reinterpret_cast<std::uintptr_t>(self.raw_data()); })
      .def("is_contiguous", &Tensor::is_contiguous)
      .def("contiguous", &Tensor::contiguous)
      .def("clone", [](const Tensor& self) { return self.clone(); })
      .def("permute",
           [](const Tensor& self, const py::args& dims) { return self.permute(dims_in(dims)); })
      .def("reshape",
           [](const Tensor& self, const py::args& shape) { return self.reshape(dims_in(shape)); })
      .def("numpy", &to_numpy, "The same memory as a NumPy array.")
      .def("__getitem__", &subscript)
      .def("__dlpack__", &export_dlpack, py::kw_only(), "stream"_a = py::none(),
           "max_version"_a = py::none(), "dl_device"_a = py::none(), "copy"_a = py::none())
      .def("__dlpack_device__",
           [](const Tensor& self) {
             return py::make_tuple(self.device().is_cpu() ? 1 : 2, self.device().index);
           })
      .def("_reinterpreted", &reinterpreted)
      .def("_to_bytes", &to_bytes)
      .def("_to_torch", &to_torch);
  module.def("from_bytes", &from_bytes);
  module.def("from_buffer", &from_buffer);
  module.def("from_dlpack", &from_dlpack);
}

}  // namespace hr::python
