#include "tensor_engine/ops/devices/across.h"

#include "tensor_engine/api/devices_operators.h"
#include "tensor_engine/cuda/memory/pinned.h"
#include "tensor_engine/cuda/memory/transfer.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/sparse/entries.h"

namespace hr::ops {
namespace {

using Format = std::optional<MemoryFormat>;

/// Whether the bytes of one are those of the other.
bool lie_alike(const Tensor& a, const Tensor& b) {
  bool alike = a.dtype() == b.dtype() && a.shape() == b.shape() && a.is_dense();
  for (std::size_t i = 0; alike && i < a.shape().size(); ++i) {
    alike = a.shape()[i] == 1 || a.strides()[i] == b.strides()[i];
  }
  return alike;
}

Tensor empty_on(Device device, const Tensor& like) {
  return allocate(like.shape(), strides_like(like), like.dtype(), device);
}

Tensor empty_pinned(const Dims& shape, const Dims& strides, DType dtype) {
  const std::size_t size = static_cast<std::size_t>(element_count(shape)) * item_size(dtype);
  return {cuda::pinned_allocator().allocate(size), dtype, shape, strides};
}

/// For tensors that lie alike.
void send(const Tensor& to, const Tensor& from, bool non_blocking) {
  if (non_blocking && (to.device().is_cpu() || from.device().is_cpu())) {
    cuda::start_copy(to.raw_data(), to.storage(), from.raw_data(), from.storage(), to.nbytes());
  } else {
    cuda::copy_bytes(to.raw_data(), to.device(), from.raw_data(), from.device(), to.nbytes());
  }
}

Tensor transfer(const Tensor& self, Device device, DType dtype, Format format, bool non_blocking) {
  const Dims strides = strides_like(self, format.value_or(MemoryFormat::preserve));
  Tensor result = non_blocking && device.is_cpu() ? empty_pinned(self.shape(), strides, dtype)
                                                  : allocate(self.shape(), strides, dtype, device);
  copy_across(result, self, non_blocking);
  return result;
}

/// The backward pass takes each gradient to the device of its input.
Tensor handed_back(const Tensor& gradient) {
  return gradient;
}

const Definitions kDefinitions([] {
  define(
      "_transfer(Tensor self, Device device, DType dtype, MemoryFormat? memory_format=None, "
      "bool non_blocking=False)",
      "A copy on another device.")
      .kernel(transfer)
      .anywhere()
      .names(names::same)
      .derivative("self", handed_back);

  define("_pinned(Tensor self)", "A copy in pinned host memory.")
      .kernel([](const Tensor& self) {
        require(self.device().is_cpu(), "pin_memory: the tensor is on {}, and not on the CPU",
                to_string(self.device()));
        return copy_(empty_pinned(self.shape(), strides_like(self), self.dtype()), self);
      })
      .anywhere()
      .names(names::same)
      .derivative("self", handed_back);
});

}  // namespace

Device resolved(Device device) {
  return device.is_cpu() ? Device::cpu() : Device::cuda(cuda::checked_device(device.index));
}

void copy_across(const Tensor& to, const Tensor& from, bool non_blocking) {
  if (to.numel() == 0) {
    return;
  }
  const dispatch::Scoped inside(dispatch::modes().in_kernel, true);
  if (lie_alike(to, from)) {
    send(to, from, non_blocking);
  } else if (to.device().is_cuda()) {
    // A GPU is the faster at converting and spreading out, so it does that on either way.
    const Tensor packed = from.is_dense() ? from : copy_(empty_on(from.device(), from), from);
    const Tensor target = lie_alike(to, packed) ? to : empty_on(to.device(), packed);
    send(target, packed, non_blocking);
    if (!target.is_same(to)) {
      copy_(to, target);
    }
  } else if (to.is_dense()) {
    send(to, copy_(empty_on(from.device(), to), from), non_blocking);
  } else {
    const Tensor arrived = empty_on(Device::cpu(), to);
    copy_across(arrived, from, false);
    copy_(to, arrived);
  }
}

Tensor moved(const Tensor& tensor, Device device, DType dtype, Format format, bool non_blocking) {
  if (!tensor.is_sparse()) {
    return _transfer(tensor, device, dtype, format, non_blocking);
  }
  SparseParts entries = entries_of(tensor, false);
  entries.indices = _transfer(entries.indices, device, DType::int64);
  entries.values = _transfer(entries.values, device, dtype);
  return from_entries(tensor.shape(), entries);
}

}  // namespace hr::ops

namespace hr {

bool is_pinned(const Tensor& tensor) {
  return cuda::is_pinned(*tensor.storage());
}

Tensor pin_memory(const Tensor& tensor) {
  return is_pinned(tensor) ? tensor : _pinned(tensor);
}

}  // namespace hr
