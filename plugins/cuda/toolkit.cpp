/// Finds NVIDIA's libraries when the program runs, so that the plugin needs none to be opened.

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "plugins/cuda/calls.h"

namespace hr::cuda {

std::string toolkit_folder() {
  for (const char* folder : std::initializer_list<const char*>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), HR_CUDA_TOOLKIT}) {
    std::error_code ignored;
    if (folder != nullptr && std::filesystem::is_directory(folder, ignored)) {
      return folder;
    }
  }
  return "/usr/local/cuda";
}

void* find_symbol(const char* library, const char* name) {
  // By its bare name first, which shares a copy that the process has already.
  void* opened = ::dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  const std::string problem = opened == nullptr ? ::dlerror() : "";
  for (const char* folder : {"/lib64/", "/lib/"}) {
    if (opened == nullptr) {
      opened = ::dlopen((toolkit_folder() + folder + library).c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
  }
  if (opened == nullptr) {
    throw Failure(problem + ". Set CUDA_HOME to the toolkit, or add the folder of " + library +
                  " to LD_LIBRARY_PATH");
  }
  void* address = ::dlsym(opened, name);
  if (address == nullptr) {
    throw Failure(std::string(library) + " has no " + name + ", and may be too old");
  }
  return address;
}

}  // namespace hr::cuda
