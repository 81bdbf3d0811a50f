/// New tensors and views of a given layout, and the questions that operators ask of one.
#pragma once

#include <cstdint>

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/tensor.h"

namespace hr {

/// Where the operator that this thread is running has its arguments. Outside one, the CPU.
Device& working_device();

/// Uninitialised, from the engine's allocator for `device`, or else for the working device. All
/// throw Error for a negative size or one that overflows. `strides` may leave gaps, but may not be
/// negative.
Tensor allocate(const Dims& shape, DType dtype);
Tensor allocate(const Dims& shape, const Dims& strides, DType dtype);
Tensor allocate(const Dims& shape, DType dtype, Device device);
Tensor allocate(const Dims& shape, const Dims& strides, DType dtype, Device device);

/// Strides without gaps for `like`'s shape. `preserve` keeps the order of its strides.
Dims strides_like(const Tensor& like, MemoryFormat format = MemoryFormat::preserve);
Dims strides_in(const Dims& shape, MemoryFormat format);
bool is_contiguous(const Tensor& tensor, MemoryFormat format);

/// A view of `tensor` that knows its base. The caller vouches that it lies inside the storage.
Tensor view_of(const Tensor& tensor, Dims shape, Dims strides, std::int64_t offset);

/// Another tensor on the same elements, with no base and no history.
Tensor detached(const Tensor& tensor);

/// Makes `tensor`, through all its handles, look at the elements of `other`.
void rebind(const Tensor& tensor, const Tensor& other);

/// `dim` counted from the front. A tensor of no dimensions takes 0 and -1. Throws
/// std::out_of_range.
std::int64_t wrap_dim(std::int64_t dim, std::int64_t count);

/// Throws Error if they do not broadcast.
Dims broadcast_shapes(const Dims& a, const Dims& b);

/// Whether two elements are surely at one address, as after `expand`.
bool overlaps_itself(const Tensor& tensor);

/// `same` is element for element. `some` is any other case that cannot be ruled out cheaply.
enum class Overlap : std::uint8_t { none, same, some };
Overlap overlap(const Tensor& a, const Tensor& b);

}  // namespace hr
