/// Copying, converting and filling, for kernels: nothing here is recorded or counts as a version.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensor_engine/core/scalar.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// `source` has any dtype and strides, and may overlap `target`. The caller vouches that it
/// broadcasts to the shape of `target`. Large copies use the threads.
void copy(const Tensor& target, const Tensor& source);

/// `value` is converted by `cast`.
void fill(const Tensor& target, const Scalar& value);

/// `tensor` itself if it already is so, and else a copy. The first keeps the order of the strides.
Tensor converted(const Tensor& tensor, DType dtype);
Tensor packed(const Tensor& tensor, DType dtype);

/// Converts `count` adjacent elements by `cast`, on this thread. The two must not overlap.
void convert(void* target, DType to, const void* source, DType from, std::int64_t count);

Scalar load_scalar(const void* source, DType dtype);
void store_scalar(void* target, DType dtype, const Scalar& value);

/// Throws an Error that starts with `name` if PyTorch would refuse to fill `dtype` with `value`.
void check_fits(std::string_view name, const Scalar& value, DType dtype);

}  // namespace hr::cpu
