/// Makes this program's GPUs the simulated ones, and keeps their kernels in the build folder.

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "tests/cuda/simulator/control.h"

namespace {

[[maybe_unused]] const bool kDone = [] {
  Dl_info simulator{};
  ::dladdr(reinterpret_cast<const void*>(&hr_sim_reset), &simulator);
  const std::filesystem::path path = std::filesystem::absolute(simulator.dli_fname);
  ::setenv("HEADRACE_CUDA_PLUGIN", path.c_str(), 1);
  return ::setenv("HEADRACE_KERNEL_CACHE", (path.parent_path() / "kernels").c_str(), 0) == 0;
}();

}  // namespace
