#include "tensor_engine/cuda/libraries/call.h"

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/convolution/convolve.h"
#include "tensor_engine/cuda/maps/copy.h"
#include "tensor_engine/cuda/memory/allocator.h"

namespace hr::cuda {

Backends& backends() {
  static constinit Backends switches;
  return switches;
}

std::optional<std::size_t> cudnn_version() {
  std::size_t version = 0;
  if (device_count() == 0 || !runtime().libraries().cudnn_version(version).ok()) {
    return std::nullopt;
  }
  return version;
}

void* WorkingCall::lend(std::size_t size) noexcept {
  loan_.reset();
  try {
    loan_ = allocate_storage(size, stream.device);
    return loan_->data();
  } catch (const std::exception&) {
    refusal_ = std::current_exception();
    return nullptr;
  }
}

void WorkingCall::finish(Status status) const {
  if (refusal_) {
    try {
      std::rethrow_exception(refusal_);
    } catch (const OutOfMemoryError&) {
      // A convolution may have found a plan that needs less.
      if (status.code == Status::Code::out_of_memory) {
        throw;
      }
    }
  }
  check(status);
}

Images images_of(const Dims& shape, bool channels_last) {
  const Dims sizes = shape.size() == 3 ? Dims{shape[0], shape[1], 1, shape[2]} : shape;
  Images images{static_cast<int>(sizes.size()), {}, channels_last};
  std::ranges::copy(sizes, images.sizes.begin());
  return images;
}

Tensor in_format(const Tensor& tensor, bool channels_last, DType dtype) {
  const Dims strides = cpu::strides_with_channels(tensor.shape(), channels_last);
  bool fits = tensor.dtype() == dtype;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    fits = fits && (tensor.shape()[i] == 1 || tensor.strides()[i] == strides[i]);
  }
  if (fits) {
    return tensor;
  }
  Tensor result = allocate(tensor.shape(), strides, dtype);
  copy(result, tensor);
  return result;
}

}  // namespace hr::cuda
