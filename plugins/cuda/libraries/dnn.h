/// What the routines of cuDNN share.
#pragma once

#include <cudnn.h>

#include "plugins/cuda/libraries/sessions.h"

namespace hr::cuda {

inline constexpr const char* kDnn = "libcudnn.so." HR_QUOTE(CUDNN_MAJOR);

/// Throws Failure.
void must(cudnnStatus_t status, const char* call);

struct DnnSession {
  DnnSession() { HR_CALL(kDnn, cudnnCreate, &handle); }

  /// The handle, on the call's stream.
  cudnnHandle_t on(const LibraryCall& call) const {
    HR_CALL(kDnn, cudnnSetStream, handle, native(call.stream));
    return handle;
  }

  cudnnHandle_t handle = nullptr;
};

/// For a real floating dtype.
cudnnDataType_t dnn_type(DType dtype);

std::array<std::int64_t, 5> strides_of(const Images& images);

}  // namespace hr::cuda
