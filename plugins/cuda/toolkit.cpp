/// Finds NVIDIA's libraries when the program runs, so that the plugin needs none to be opened.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "plugins/cuda/calls.h"

namespace hr::cuda {
namespace {

namespace fs = std::filesystem;

void* open_file(const fs::path& path) {
  return ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
}

/// From NVIDIA's wheels, where they are installed beside the package that holds this plugin.
void* open_from_wheels(const char* library) {
  Dl_info self{};
  if (::dladdr(reinterpret_cast<const void*>(&open_file), &self) == 0) {
    return nullptr;
  }
  const fs::path package = fs::path(self.dli_fname).parent_path().parent_path();
  if (package.filename() != "headrace") {
    return nullptr;
  }
  for (const char* wheel : {"cu13", "cudnn", "nccl"}) {
    if (void* opened = open_file(package.parent_path() / "nvidia" / wheel / "lib" / library)) {
      return opened;
    }
  }
  return nullptr;
}

void* open_from_toolkit(const char* library) {
  for (const char* name : {"lib64", "lib"}) {
    if (void* opened = open_file(fs::path(toolkit_folder()) / name / library)) {
      return opened;
    }
  }
  return nullptr;
}

/// A process holds one library of each name, and PyTorch may work only with that of its wheels.
void* open_library(const char* library) {
  if (void* opened = ::dlopen(library, RTLD_LAZY | RTLD_NOLOAD)) {
    return opened;
  }
  if (void* opened = open_from_wheels(library)) {
    return opened;
  }
  if (void* opened = open_file(library)) {
    return opened;
  }
  const std::string problem = ::dlerror();
  if (void* opened = open_from_toolkit(library)) {
    return opened;
  }
  throw Failure(problem + ". Set CUDA_HOME to the toolkit, or add the folder of " + library +
                " to LD_LIBRARY_PATH");
}

/// NVRTC opens these by their bare name, and that of CUDA 13.0 does not look beside itself.
void open_builtins(void* nvrtc) {
  const auto version = reinterpret_cast<decltype(&nvrtcVersion)>(::dlsym(nvrtc, "nvrtcVersion"));
  int major = 0;
  int minor = 0;
  Dl_info file{};
  if (version != nullptr && version(&major, &minor) == NVRTC_SUCCESS &&
      ::dladdr(reinterpret_cast<const void*>(version), &file) != 0) {
    open_file(fs::path(file.dli_fname).parent_path() /
              ("libnvrtc-builtins.so." + std::to_string(major) + '.' + std::to_string(minor)));
  }
}

}  // namespace

std::string toolkit_folder() {
  for (const char* folder : std::initializer_list<const char*>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), HR_CUDA_TOOLKIT}) {
    std::error_code ignored;
    if (folder != nullptr && fs::is_directory(folder, ignored)) {
      return folder;
    }
  }
  return "/usr/local/cuda";
}

void* find_symbol(const char* library, const char* name) {
  void* opened = open_library(library);
  if (std::string_view(name) == "nvrtcCompileProgram") {
    open_builtins(opened);
  }
  void* address = ::dlsym(opened, name);
  if (address == nullptr) {
    throw Failure(std::string(library) + " has no " + name + ", and may be too old");
  }
  return address;
}

}  // namespace hr::cuda
