#include "tensor_engine/cpu/plugin.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace hr::cpu {

std::string plugin_path(std::string_view name) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  Dl_info self{};
  const bool is_library =
      ::dladdr(reinterpret_cast<const void*>(&plugin_path), &self) != 0 &&
      self.dli_fname != nullptr &&
      fs::path(self.dli_fname).filename().string().find(".so") != std::string::npos;
  const fs::path folder =
      fs::canonical(is_library ? self.dli_fname : "/proc/self/exe", ignored).parent_path();
  std::string file = fmt::format("libheadrace_{}.so", name);
  // In the Python package, beside the C++ library, and in a build folder.
  for (const std::string& place : {fmt::format("lib/{}.so", name), file, "../plugins/" + file,
                                   fmt::format("../plugins/{}/{}", name, file)}) {
    if (const fs::path path = folder / place; !folder.empty() && fs::exists(path, ignored)) {
      return path;
    }
  }
  return file;
}

void* plugin_entry(std::string_view name, const char* entry, std::string_view needed_by) {
  std::string title(name);
  std::ranges::transform(title, title.begin(),
                         [](char letter) { return static_cast<char>(std::toupper(letter)); });
  const std::string variable = fmt::format("HEADRACE_{}_PLUGIN", title);
  const char* given = std::getenv(variable.c_str());
  const std::string path = given != nullptr && *given != '\0' ? given : plugin_path(name);
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = library == nullptr ? nullptr : ::dlsym(library, entry);
  if (address == nullptr) {
    throw Error(
        fmt::format("{} need headrace's {} plugin, which cannot be loaded: {}. Install headrace "
                    "again, or set {} to the plugin's path.",
                    needed_by, title, printable(::dlerror()), variable));
  }
  return address;
}

}  // namespace hr::cpu
