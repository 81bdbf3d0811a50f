#include "plugins/cuda/calls.h"

#include <cuda.h>

namespace hr::cuda {
namespace {

bool has_context() {
  static const auto kCurrentContext = [] {
    void* function = nullptr;
    HR_CUDA(cudaGetDriverEntryPointByVersion, "cuCtxGetCurrent", &function, 12000,
            cudaEnableDefault, nullptr);
    return reinterpret_cast<CUresult (*)(CUcontext*)>(function);
  }();
  CUcontext context = nullptr;
  return kCurrentContext != nullptr && kCurrentContext(&context) == CUDA_SUCCESS &&
         context != nullptr;
}

}  // namespace

void must(cudaError_t result, const char* call) {
  if (result != cudaSuccess) {
    (void)cudaGetLastError();
    throw Failure(std::string(call) + ": " + cudaGetErrorString(result),
                  result == cudaErrorMemoryAllocation);
  }
}

OnDevice::OnDevice(int device) {
  // A thread that had no context keeps this one. Going back would make one on device 0, which
  // takes hundreds of megabytes there.
  if (!has_context()) {
    HR_CUDA(cudaSetDevice, device);
    return;
  }
  int current = 0;
  HR_CUDA(cudaGetDevice, &current);
  if (current != device) {
    HR_CUDA(cudaSetDevice, device);
    previous_ = current;
  }
}

OnDevice::~OnDevice() {
  if (previous_ >= 0) {
    // A failure stays pending, for the next check.
    (void)cudaSetDevice(previous_);
  }
}

Status caught() {
  // An array, as a string would be destroyed before the thread's last tensors are.
  thread_local char message[4096];
  const auto keep = [](const std::string& text) {
    message[text.copy(message, sizeof message - 1)] = '\0';
    return message;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return {failure.out_of_memory ? Status::Code::out_of_memory : Status::Code::failed,
            keep(failure.message)};
  } catch (const std::exception& error) {
    return {Status::Code::failed, keep(error.what())};
  }
}

}  // namespace hr::cuda
