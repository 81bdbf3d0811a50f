#include "tensor_engine/autograd/streams.h"

#include <algorithm>

#include "tensor_engine/core/sparse.h"
#include "tensor_engine/cuda/memory/allocator.h"

namespace hr::autograd {
namespace {

cuda::Stream stream_of(const Slot& slot) {
  return cuda::Stream(cuda::RawStream{slot.device.index, slot.stream});
}

}  // namespace

AsInForward::AsInForward(std::span<const Slot> slots) {
  for (const Slot& slot : slots) {
    if (slot.device.is_cpu()) {
      continue;
    }
    if (!first_) {
      first_.emplace(stream_of(slot));
    } else if (const cuda::RawStream now = cuda::current_raw_stream(slot.device.index);
               now.handle != slot.stream) {
      others_.push_back(now);
      cuda::set_current_raw_stream(stream_of(slot).raw());
    }
  }
}

AsInForward::~AsInForward() {
  std::for_each(others_.rbegin(), others_.rend(), cuda::set_current_raw_stream);
}

void Crossings::hand_over(const Tensor& gradient, const Slot& slot) {
  if (slot.device.is_cpu() || cuda::current_raw_stream(slot.device.index).handle == slot.stream) {
    return;
  }
  const cuda::Stream user = stream_of(slot);
  user.wait_stream(cuda::current_stream(user.device()));
  if (std::ranges::find(entered_, user) == entered_.end()) {
    entered_.push_back(user);
  }
  const cuda::StreamGuard there(user);
  use_here(gradient);
}

void Crossings::join() const {
  for (const cuda::Stream& stream : entered_) {
    cuda::current_stream(stream.device()).wait_stream(stream);
  }
}

void use_here(const Tensor& tensor) {
  if (!tensor.defined() || tensor.device().is_cpu()) {
    return;
  }
  if (tensor.is_sparse()) {
    use_here(tensor.impl()->sparse->indices);
    use_here(tensor.impl()->sparse->values);
  }
  cuda::record_stream(*tensor.storage(), cuda::current_stream(tensor.device().index));
}

}  // namespace hr::autograd
