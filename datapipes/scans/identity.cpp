#include "datapipes/scans/identity.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/cancellation.h"
#include "base/digest.h"
#include "base/text.h"
#include "datapipes/storage/access.h"

namespace hr {

std::string identity_of_files(const std::vector<std::string>& paths) {
  std::size_t shared = 0;
  if (!paths.empty()) {
    const auto [low, high] = std::ranges::minmax_element(paths);
    const auto common = std::ranges::mismatch(*low, *high).in1 - low->begin();
    shared = std::string_view(*low).substr(0, static_cast<std::size_t>(common)).rfind('/') + 1;
  }
  Digest digest;
  std::uint64_t bytes = 0;
  for (const std::string& path : paths) {
    check_cancelled();
    const std::uint64_t size = status_of(path).size;
    digest.add(std::string_view(path).substr(shared)).add(size);
    bytes += size;
  }
  return fmt::format("{} files, {} bytes, digest {}", with_commas(paths.size()), with_commas(bytes),
                     digest.hex());
}

}  // namespace hr
