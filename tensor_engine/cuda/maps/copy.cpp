#include "tensor_engine/cuda/maps/copy.h"

#include "base/error.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cuda/kernels/map.h"
#include "tensor_engine/cuda/maps/map.h"

namespace hr::cuda {
namespace {

void copy_apart(const Tensor& target, const Tensor& source) {
  Functor::of<gpu::Identity>(nullptr).map({{&target, target.dtype()}, {&source, target.dtype()}});
}

Tensor copy_with(const Tensor& source, const Dims& strides, DType dtype) {
  const Device device = source.device().is_cpu() ? working_device() : source.device();
  Tensor result = allocate(source.shape(), strides, dtype, device);
  copy_apart(result, source);
  return result;
}

}  // namespace

void copy(const Tensor& target, const Tensor& source) {
  if (target.device().is_cpu()) {
    throw Error("expected all tensors on " + to_string(source.device()) + ", but one is on cpu");
  }
  const Overlap shared = source.device().is_cpu() ? Overlap::none : overlap(target, source);
  if (shared == Overlap::none) {
    copy_apart(target, source);
  } else if (shared != Overlap::same || target.dtype() != source.dtype()) {
    copy_apart(target, copy_with(source, strides_like(source), target.dtype()));
  }
}

void fill(const Tensor& target, const Scalar& value) {
  // Each place is written once, or threads would race for it.
  Dims shape = target.shape();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] = target.strides()[i] == 0 ? std::min<std::int64_t>(shape[i], 1) : shape[i];
  }
  copy_apart(shape == target.shape()
                 ? target
                 : view_of(target, shape, target.strides(), target.storage_offset()),
             number_tensor(value));
}

Tensor converted(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype ? tensor : copy_with(tensor, strides_like(tensor), dtype);
}

Tensor packed(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype && tensor.is_contiguous() && !tensor.device().is_cpu()
             ? tensor
             : copy_with(tensor, strides_in(tensor.shape(), MemoryFormat::contiguous), dtype);
}

}  // namespace hr::cuda
