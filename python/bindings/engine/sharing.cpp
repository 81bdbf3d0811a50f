/// Tensors on the memory of others: of another library, of a pickle, or of a tensor.
#include <stdexcept>

#include "python/bindings/engine/engine.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/tensor_type.h"
#include "python/bindings/exchange.h"
#include "tensor_engine/core/layout.h"

namespace hr::python {
namespace {

Dims dims_of(py::handle sizes) {
  Dims dims;
  for (const py::handle size : sizes) {
    dims.push_back(size.cast<std::int64_t>());
  }
  return dims;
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
  const Tensor dense = tensor.is_dense() ? tensor : detached(tensor).contiguous();
  const auto offset = dense.raw_data() - dense.storage()->data();
  const Tensor bytes(dense.storage(), DType::uint8, {static_cast<std::int64_t>(dense.nbytes())},
                     {1}, offset);
  return py::make_tuple(bytes, plain_tuple(dense.strides()));
}

/// What a pickle held in band is copied, so that the tensor owns its memory.
Tensor from_bytes(py::handle buffer, DType dtype, py::handle shape, py::handle strides) {
  Tensor bytes = from_buffer(buffer);
  if (bytes.storage()->read_only() || !is_aligned(bytes.raw_data(), dtype) ||
      PyByteArray_CheckExact(buffer.ptr())) {
    bytes = bytes.clone();
  }
  return {bytes.storage(), dtype, dims_of(shape), dims_of(strides)};
}

/// All the memory that `tensor` is a view of.
Tensor storage_bytes(const Tensor& tensor) {
  const auto size = static_cast<std::int64_t>(tensor.storage()->size());
  return {tensor.storage(), DType::uint8, {size}, {1}};
}

/// A tensor laid out as `model` is, on the storage of `bytes`.
Tensor laid_out_like(const Tensor& bytes, const Tensor& model) {
  if (model.is_sparse()) {
    return detached(model);
  }
  return {bytes.storage(), model.dtype(), model.shape(), model.strides(), model.storage_offset()};
}

/// The caller drops `fresh`, and nothing else may hold it.
py::object with_type(py::handle fresh, py::handle type) {
  return wrap_as(fresh.cast<Tensor>(), type);
}

template <class Function>
void add_method(const char* name, Function function) {
  tensor_type().attr(name) =
      py::cpp_function(function, py::name(name), py::is_method(tensor_type()));
}

}  // namespace

void bind_sharing(py::module_& module) {
  add_method("_reinterpreted", reinterpreted);
  add_method("_to_bytes", to_bytes);
  add_method("_to_torch", to_torch);
  module.def("from_bytes", from_bytes);
  module.def("from_buffer", from_buffer);
  module.def("from_dlpack", from_dlpack);
  module.def("to_dlpack", to_dlpack);
  module.def("storage_bytes", storage_bytes);
  module.def("laid_out_like", laid_out_like);
  module.def("with_type", with_type);
}

}  // namespace hr::python
