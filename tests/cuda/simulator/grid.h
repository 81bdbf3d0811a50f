/// Runs a kernel that was compiled for the host.
#pragma once

#include <string>

#include "tests/cuda/simulator/machine.h"

namespace sim {

inline constexpr std::size_t kSharedMemory = 48 << 10;

struct Kernel {
  std::string name;
  void* library;
  void (*entry)(const void* argument);
  std::size_t argument_size;

  /// Where its constants are.
  const std::byte* image_start;
  std::size_t image_size;

  /// Of its `__shared__` variables.
  std::size_t shared_size;
};

/// As queued work. Throws Refusal for a bad access, or for threads that wait for each other.
void run_grid(const Kernel& kernel, dim3 blocks, dim3 threads, std::size_t shared_bytes,
              const void* argument);

}  // namespace sim
