#include "tensor_engine/cpu/reduce/gemm_provider.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace hr::cpu {
namespace {

constexpr const char* kPluginName = "libheadrace_gemm.so";

// Not a local static, whose lock a forked child could inherit.
std::atomic<const GemmProvider*> provider = nullptr;

/// Looks from the library or program that holds this code, whether it is installed or just built.
std::string plugin_path() {
  if (const char* path = std::getenv("HEADRACE_GEMM_PLUGIN"); path != nullptr && *path != '\0') {
    return path;
  }
  namespace fs = std::filesystem;
  std::error_code ignored;
  Dl_info self{};
  const bool is_library =
      ::dladdr(static_cast<const void*>(&provider), &self) != 0 && self.dli_fname != nullptr &&
      fs::path(self.dli_fname).filename().string().find(".so") != std::string::npos;
  const fs::path folder =
      fs::canonical(is_library ? self.dli_fname : "/proc/self/exe", ignored).parent_path();
  // In the Python package, beside the C++ library, and in a build folder.
  for (const char* place : {"lib/gemm.so", kPluginName, "../plugins/libheadrace_gemm.so"}) {
    if (const fs::path path = folder / place; !folder.empty() && fs::exists(path, ignored)) {
      return path;
    }
  }
  return kPluginName;
}

}  // namespace

const GemmProvider& gemm_provider() {
  if (provider == nullptr) {
    void* library = ::dlopen(plugin_path().c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library == nullptr ? nullptr : ::dlsym(library, "headrace_gemm_provider_1");
    if (entry == nullptr) {
      throw Error("matrix products need headrace's GEMM plugin, which cannot be loaded: " +
                  printable(::dlerror()) +
                  ". Install headrace again, or set HEADRACE_GEMM_PLUGIN to the plugin's path.");
    }
    provider = reinterpret_cast<decltype(&headrace_gemm_provider_1)>(entry)();
  }
  return *provider;
}

}  // namespace hr::cpu
