/// Tensors to and from other libraries, without a copy. Everything here needs the GIL.
#pragma once

#include <optional>

#include "python/bindings/gil.h"
#include "value/value.h"

namespace hr::python {

/// A DLPack capsule: of version 1 if `versioned`, which alone can mark memory read-only.
py::capsule to_dlpack(const Tensor& tensor, bool versioned);
Tensor from_dlpack(py::handle capsule);

py::buffer_info buffer_of(const Tensor& tensor);
Tensor from_buffer(py::handle object);

py::object to_numpy(const Tensor& tensor);
py::object to_torch(const Tensor& tensor);

/// An exact numpy.ndarray or torch.Tensor as a tensor, or a NumPy scalar as a number or a
/// tensor of no dimensions. Nothing for other types, and for arrays that a Tensor cannot view.
std::optional<Value> plain_array(py::handle object);

/// Whether native code may read an element of `dtype` at `data`.
bool is_aligned(const void* data, DType dtype);

/// The memory of an array for which `plain_array` would give a contiguous tensor of this dtype
/// and shape, found without making one. It may be null for such an array too.
using Peeker = const void* (*)(py::handle array, DType dtype, const Dims& shape);

/// For an exact numpy.ndarray or torch.Tensor; else null.
Peeker peeker_for(py::handle array);

/// A Peeker for what offers DLPack's C exchange table.
const void* peek_dlpack(py::handle array, DType dtype, const Dims& shape);

}  // namespace hr::python
