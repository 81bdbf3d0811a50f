#include "datapipes/formats/records/arrow_provider.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "base/plugin.h"

namespace hr {
namespace {

const ArrowProvider* host_provider = nullptr;

/// The major version of the Arrow that the loader missed, which is 27 for libarrow.so.2700, or 0.
int missing_version(std::string_view problem) {
  int number = 0;
  for (const std::string_view name : {"libarrow.so.", "libparquet.so."}) {
    if (problem.starts_with(name)) {
      std::from_chars(problem.begin() + name.size(), problem.end(), number);
    }
  }
  return number / 100;
}

std::string advice(std::string_view problem) {
  if (const int version = missing_version(problem); version > 0) {
    return fmt::format(
        "It was built for Arrow {0}, and works with no other. Run pip install 'pyarrow=={0}.*' "
        "where headrace is installed, or add the folder of that Arrow's libraries to "
        "LD_LIBRARY_PATH",
        version);
  }
  return "Install Arrow C++ and Parquet (conda-forge's libarrow and libparquet, or pip install "
         "pyarrow), and build headrace again, with --no-build-isolation if pip builds it; or set "
         "HEADRACE_ARROW_PLUGIN to the plugin's path";
}

}  // namespace

const ArrowProvider& arrow_provider() {
  const char* given = std::getenv("HEADRACE_ARROW_PLUGIN");
  if (host_provider != nullptr && (given == nullptr || *given == '\0')) {
    return *host_provider;
  }
  const PluginEntry entry = find_plugin_entry("arrow", "headrace_arrow_provider_1");
  if (entry.address == nullptr) {
    throw Error(fmt::format(
        "Parquet and Arrow files need headrace's Arrow plugin, which cannot be loaded: {}. {}.",
        entry.problem, advice(entry.problem)));
  }
  return *reinterpret_cast<decltype(&headrace_arrow_provider_1)>(entry.address)();
}

void set_host_arrow_provider(const ArrowProvider& provider) {
  host_provider = &provider;
}

}  // namespace hr
