/// Calls a routine of `Libraries` on the working stream. See Note [NVIDIA's libraries].
#pragma once

#include <exception>
#include <memory>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cuda/libraries/abi.h"
#include "tensor_engine/cuda/libraries/backends.h"
#include "tensor_engine/cuda/runtime.h"

namespace hr::cuda {

class WorkingCall final : public LibraryCall {
 public:
  WorkingCall() { stream = working_stream(); }

  void* lend(std::size_t size) noexcept override;

  /// Throws for a failure. If that is a loan's, the error is the allocator's own.
  void finish(Status status) const;

 private:
  std::shared_ptr<Storage> loan_;
  std::exception_ptr refusal_;
};

template <class... Parameter, class... Argument>
void call_library(Status (Libraries::*routine)(LibraryCall&, Parameter...),
                  const Argument&... arguments) {
  WorkingCall call;
  call.finish((runtime().libraries().*routine)(call, arguments...));
}

/// For a shape of three to five sizes. Signals become images of one row.
Images images_of(const Dims& shape, bool channels_last);

/// `tensor` itself if it has `dtype` and no gaps in that format, and else a copy.
Tensor in_format(const Tensor& tensor, bool channels_last, DType dtype);

}  // namespace hr::cuda
