/// NVRTC, behind a cache on disk.
#pragma once

#include <string>

#include "tensor_engine/cuda/abi.h"

namespace hr::cuda {

struct Compiled {
  /// The kernel's mangled name.
  std::string symbol;

  /// A cubin, or PTX for a GPU that NVRTC does not know.
  std::string image;
};

/// Throws Failure, with the compiler's messages. The cache is HEADRACE_KERNEL_CACHE, or else
/// `kernels` in headrace's cache. Processes may share it, and one that is damaged or cannot be
/// written costs only time.
Compiled compile_kernel(const Source& source, int architecture);

}  // namespace hr::cuda
