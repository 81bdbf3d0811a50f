/// The CUDA plugin, opened on first use, and the stream that each thread's work goes to.
#pragma once

#include <string>

#include "base/error.h"
#include "tensor_engine/cuda/abi.h"

namespace hr::cuda {

class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

/// 0 without the plugin, a driver or a GPU, and after `forked`. It never throws.
int device_count();

/// Why `device_count` is 0.
std::string why_unavailable();

/// Whether `runtime` has returned in this process. It opens nothing.
bool is_initialized();

/// Whether this process was forked from one that had started CUDA, which it then cannot use.
/// Destructors ask this, and leave what they hold alone.
bool forked();

/// Throws Error, which says why, if `device_count` is 0.
Runtime& runtime();

/// Throws OutOfMemoryError or Error.
[[noreturn]] void fail(Status status);

inline void check(Status status) {
  if (!status.ok()) {
    fail(status);
  }
}

const Properties& properties(int device);

/// This thread's stream for `device`. At first it is the default one.
RawStream current_raw_stream(int device);
void set_current_raw_stream(RawStream stream);

/// The current stream of `working_device()`. Throws std::logic_error if that is the CPU.
RawStream working_stream();

}  // namespace hr::cuda
