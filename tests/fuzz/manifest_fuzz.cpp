/// Any bytes give a DataError, or a manifest that is the same once written and read again.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/webdataset/manifest.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::optional<hr::Manifest> manifest;
  try {
    manifest = hr::parse_manifest({reinterpret_cast<const char*>(data), size}, "input");
  } catch (const hr::DataError& error) {
    if (!hr::is_utf8(error.what())) {
      std::abort();
    }
    return 0;
  }
  if (hr::parse_manifest(hr::serialize_manifest(*manifest), "output") != *manifest) {
    std::abort();
  }
  return 0;
}
