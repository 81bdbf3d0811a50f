/// How the plugin calls NVIDIA's libraries: each call is checked, and a failure becomes a Status.
#pragma once

#include <cuda_runtime_api.h>

#include <exception>
#include <string>

#include "tensor_engine/cuda/abi.h"

namespace hr::cuda {

/// It never leaves the plugin.
struct Failure : std::exception {
  explicit Failure(std::string text, bool no_memory = false)
      : message(std::move(text)), out_of_memory(no_memory) {}
  const char* what() const noexcept override { return message.c_str(); }

  std::string message;
  bool out_of_memory;
};

/// Throws Failure, and takes the error so that it is not reported again.
void must(cudaError_t result, const char* call);

/// Makes a device the thread's current one, for its lifetime.
class OnDevice {
 public:
  explicit OnDevice(int device);
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();

 private:
  int previous_ = -1;
};

/// Before a call that needs a context, but no device in particular. A thread that has none would
/// make one on device 0, so it takes one that the process has already, be that PyTorch's.
void join_any_device();

/// The Status of the exception that is being handled.
Status caught();

template <class Work>
Status attempt(const Work& work) {
  try {
    work();
    return {};
  } catch (const std::exception&) {
    return caught();
  }
}

template <class Work>
Status attempt(int device, const Work& work) {
  return attempt([&] {
    const OnDevice scope(device);
    work();
  });
}

inline cudaStream_t native(RawStream stream) {
  return static_cast<cudaStream_t>(stream.handle);
}

/// Opens `library`, a file's name, if it is not yet open. Throws Failure.
void* find_symbol(const char* library, const char* name);

/// Defined in libraries/.
Libraries& nvidia_libraries();

/// The folder that holds the toolkit's `include`.
std::string toolkit_folder();

}  // namespace hr::cuda

#define HR_QUOTE_AS_IS(text) #text
#define HR_QUOTE(text) HR_QUOTE_AS_IS(text)

#define HR_CUDA(function, ...) must(function(__VA_ARGS__), #function)

/// A function of a library that is opened only when it is needed.
#define HR_SYMBOL(library, function)                                                     \
  ([] {                                                                                  \
    static const auto kFound =                                                           \
        reinterpret_cast<decltype(&function)>(find_symbol(library, HR_QUOTE(function))); \
    return kFound;                                                                       \
  }())

#define HR_CALL(library, function, ...) must(HR_SYMBOL(library, function)(__VA_ARGS__), #function)
