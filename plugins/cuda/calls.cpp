#include "plugins/cuda/calls.h"

#include <cuda.h>

namespace hr::cuda {
namespace {

/// From the driver that the runtime has opened, in the form that it had in CUDA 12.0.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  HR_CUDA(cudaGetDriverEntryPointByVersion, name, &function, 12000, cudaEnableDefault, nullptr);
  if (function == nullptr) {
    throw Failure(std::string("NVIDIA's driver has no ") + name);
  }
  return reinterpret_cast<Function*>(function);
}

bool has_context() {
  static auto* const kCurrent = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  return kCurrent(&context) == CUDA_SUCCESS && context != nullptr;
}

bool is_in_use(int ordinal) {
  static auto* const kDevice = driver_function<decltype(cuDeviceGet)>("cuDeviceGet");
  static auto* const kState =
      driver_function<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
  CUdevice device = 0;
  unsigned flags = 0;
  int active = 0;
  return kDevice(&device, ordinal) == CUDA_SUCCESS &&
         kState(device, &flags, &active) == CUDA_SUCCESS && active != 0;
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

void join_any_device() {
  if (has_context()) {
    return;
  }
  int count = 0;
  HR_CUDA(cudaGetDeviceCount, &count);
  for (int device = 0; device < count; ++device) {
    if (is_in_use(device)) {
      HR_CUDA(cudaSetDevice, device);
      return;
    }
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
