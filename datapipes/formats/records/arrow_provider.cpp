#include "datapipes/formats/records/arrow_provider.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace hr {
namespace {

constexpr const char* kPluginName = "libheadrace_arrow.so";

const ArrowProvider* host_provider = nullptr;

/// Looks from the library or program that holds this code, whether it is installed or just built.
std::string plugin_path() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  Dl_info self{};
  const bool is_library =
      ::dladdr(static_cast<const void*>(&host_provider), &self) != 0 && self.dli_fname != nullptr &&
      fs::path(self.dli_fname).filename().string().find(".so") != std::string::npos;
  const fs::path folder =
      fs::canonical(is_library ? self.dli_fname : "/proc/self/exe", ignored).parent_path();
  for (const char* place : {".", "../plugins", "../lib", "../lib64", "../lib/x86_64-linux-gnu",
                            "../lib/aarch64-linux-gnu"}) {
    if (const fs::path path = folder / place / kPluginName;
        !folder.empty() && fs::exists(path, ignored)) {
      return path;
    }
  }
  return kPluginName;
}

const ArrowProvider& open_plugin(const std::string& path) {
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : ::dlsym(library, "headrace_arrow_provider_1");
  if (entry == nullptr) {
    throw Error(
        "Parquet and Arrow files need headrace's Arrow plugin, which cannot be loaded: " +
        printable(::dlerror()) +
        ". Install Arrow C++ and Parquet (conda-forge's libarrow and libparquet, or pip install "
        "pyarrow), and build headrace again; or set HEADRACE_ARROW_PLUGIN to the plugin's path.");
  }
  return *reinterpret_cast<decltype(&headrace_arrow_provider_1)>(entry)();
}

}  // namespace

const ArrowProvider& arrow_provider() {
  if (const char* path = std::getenv("HEADRACE_ARROW_PLUGIN"); path != nullptr && *path != '\0') {
    return open_plugin(path);
  }
  return host_provider != nullptr ? *host_provider : open_plugin(plugin_path());
}

void set_host_arrow_provider(const ArrowProvider& provider) {
  host_provider = &provider;
}

}  // namespace hr
