#include "tensor_engine/cpu/copy.h"

#include <array>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/map.h"
#include "tensor_engine/cpu/tiles.h"

namespace hr::cpu {
namespace {

void copy_apart(const Tensor& target, const Tensor& source) {
  if (target.numel() <= 16 * kShort && target.numel() == source.numel() && target.is_contiguous() &&
      source.is_contiguous()) {
    convert(target.raw_data(), target.dtype(), source.raw_data(), source.dtype(), target.numel());
  } else {
    map({}, std::array{Port{&target, target.dtype()}, Port{&source, target.dtype()}});
  }
}

Tensor copy_with(const Tensor& source, const Dims& strides, DType dtype) {
  Tensor result = allocate(source.shape(), strides, dtype, Device::cpu());
  copy_apart(result, source);
  return result;
}

}  // namespace

void copy(const Tensor& target, const Tensor& source) {
  const Overlap shared = overlap(target, source);
  if (shared == Overlap::same && target.dtype() == source.dtype()) {
    return;
  }
  // One element is converted once, and not for each place that it goes to.
  if (shared != Overlap::none ||
      (source.numel() == 1 && target.numel() > 1 && source.dtype() != target.dtype())) {
    copy_apart(target, copy_with(source, strides_like(source), target.dtype()));
  } else {
    copy_apart(target, source);
  }
}

void fill(const Tensor& target, const Scalar& value) {
  if (target.numel() == 0) {
    return;
  }
  if (target.numel() <= 16 * kShort && target.is_contiguous()) {
    alignas(16) std::array<std::byte, 16> element;
    store_scalar(element.data(), target.dtype(), value);
    const auto size = static_cast<std::int64_t>(item_size(target.dtype()));
    move_tile({target.raw_data(), size, 0}, {element.data(), 0, 0}, target.numel(), 1, size);
    return;
  }
  const Tensor element = allocate({}, target.dtype(), Device::cpu());
  store_scalar(element.raw_data(), target.dtype(), value);
  // Each place is written once, or threads would race for it.
  Dims shape = target.shape();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] = target.strides()[i] == 0 ? 1 : shape[i];
  }
  copy_apart(view_of(target, shape, target.strides(), target.storage_offset()), element);
}

Tensor converted(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype ? tensor : copy_with(tensor, strides_like(tensor), dtype);
}

Tensor packed(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype && tensor.is_contiguous()
             ? tensor
             : copy_with(tensor, strides_in(tensor.shape(), MemoryFormat::contiguous), dtype);
}

}  // namespace hr::cpu
