#include "base/plugin.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace hr {
namespace {

namespace fs = std::filesystem;

std::string in_capitals(std::string_view name) {
  std::string title(name);
  std::ranges::transform(title, title.begin(),
                         [](char letter) { return static_cast<char>(std::toupper(letter)); });
  return title;
}

std::string variable_of(std::string_view name) {
  return fmt::format("HEADRACE_{}_PLUGIN", in_capitals(name));
}

/// That of the library or program which holds this code, or an empty path.
fs::path own_folder() {
  std::error_code ignored;
  Dl_info self{};
  const bool is_library =
      ::dladdr(reinterpret_cast<const void*>(&own_folder), &self) != 0 &&
      self.dli_fname != nullptr &&
      fs::path(self.dli_fname).filename().string().find(".so") != std::string::npos;
  return fs::canonical(is_library ? self.dli_fname : "/proc/self/exe", ignored).parent_path();
}

std::string path_of(std::string_view name) {
  if (const char* given = std::getenv(variable_of(name).c_str());
      given != nullptr && *given != '\0') {
    return given;
  }
  const fs::path folder = own_folder();
  const bool is_package_command = folder.string().ends_with("/headrace/lib");
  std::string file = fmt::format("libheadrace_{}.so", name);
  for (const std::string& place : {
           // In the Python package.
           fmt::format("{}{}.so", is_package_command ? "" : "lib/", name),
           // In a prefix, from the library and from the command.
           file,
           "../lib/" + file,
           "../lib64/" + file,
           "../lib/x86_64-linux-gnu/" + file,
           "../lib/aarch64-linux-gnu/" + file,
           // In a build folder.
           "../plugins/" + file,
           fmt::format("../plugins/{}/{}", name, file),
       }) {
    std::error_code ignored;
    if (const fs::path path = folder / place; !folder.empty() && fs::exists(path, ignored)) {
      return path.lexically_normal();
    }
  }
  return file;
}

}  // namespace

PluginEntry find_plugin_entry(std::string_view name, const char* entry) {
  void* library = ::dlopen(path_of(name).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = library == nullptr ? nullptr : ::dlsym(library, entry);
  return {address, address == nullptr ? printable(::dlerror()) : ""};
}

void* plugin_entry(std::string_view name, const char* entry, std::string_view needed_by) {
  const PluginEntry found = find_plugin_entry(name, entry);
  if (found.address == nullptr) {
    throw Error(
        fmt::format("{} need headrace's {} plugin, which cannot be loaded: {}. Install headrace "
                    "again, or set {} to the plugin's path.",
                    needed_by, in_capitals(name), found.problem, variable_of(name)));
  }
  return found.address;
}

}  // namespace hr
