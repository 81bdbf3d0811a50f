/// The functions of cpu/copy.h, for the bodies that serve every device.
#pragma once

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cuda/maps/copy.h"

namespace hr::device {

/// Both are on one device, or else `source` is on the CPU and has one element.
inline void copy(const Tensor& target, const Tensor& source) {
  (target.device().is_cpu() && source.device().is_cpu() ? cpu::copy : cuda::copy)(target, source);
}

inline void fill(const Tensor& target, const Scalar& value) {
  (target.device().is_cpu() ? cpu::fill : cuda::fill)(target, value);
}

/// On the device of `tensor`, so that a number stays on the CPU.
inline Tensor converted(const Tensor& tensor, DType dtype) {
  return (tensor.device().is_cpu() ? cpu::converted : cuda::converted)(tensor, dtype);
}

/// On the working device, so that a kernel may be given its address.
inline Tensor packed(const Tensor& tensor, DType dtype) {
  const bool on_cpu = tensor.device().is_cpu() && working_device().is_cpu();
  return (on_cpu ? cpu::packed : cuda::packed)(tensor, dtype);
}

/// The element of a tensor that has one. On a GPU this waits for the stream.
inline Scalar load_scalar(const Tensor& tensor) {
  return tensor.device().is_cpu() ? cpu::load_scalar(tensor.raw_data(), tensor.dtype())
                                  : tensor.item();
}

}  // namespace hr::device
