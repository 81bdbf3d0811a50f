/// Opens headrace's plugins: the libraries that hold BLAS, oneDNN, CUDA, Arrow and whatever else
/// only some programs need.
#pragma once

#include <string>
#include <string_view>

namespace hr {

struct PluginEntry {
  void* address = nullptr;
  /// Why there is no address, in the words of the system's loader.
  std::string problem;
};

/// Finds `entry` in the plugin `name`, such as "gemm", which stays open. It is the file that
/// $HEADRACE_<NAME>_PLUGIN names, or else the one that was built or installed with this code.
PluginEntry find_plugin_entry(std::string_view name, const char* entry);

/// The same, but throws Error, which starts with `needed_by`, if it cannot be had. Keep the result
/// in an atomic and not in a local static, whose lock a forked child could inherit.
void* plugin_entry(std::string_view name, const char* entry, std::string_view needed_by);

}  // namespace hr
