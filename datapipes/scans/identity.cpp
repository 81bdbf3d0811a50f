#include "datapipes/scans/identity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/cancellation.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/scans/parallel.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

std::uint64_t size_of(const std::string& path) {
  try {
    return status_of(path).size;
  } catch (const FileError& error) {
    if (error.code() != ENOENT) {
      throw;
    }
    return 0;
  }
}

}  // namespace

std::string identity_of_files(const std::vector<std::string>& paths) {
  const auto path = [&](std::size_t number) { return paths[number]; };
  return identity_of_files(sizes_of_files(paths.size(), path), path);
}

std::string identity_of_files(const std::vector<std::uint64_t>& sizes,
                              const std::function<std::string(std::size_t)>& path) {
  std::string common = sizes.empty() ? "" : public_name(path(0));
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    const std::string other = public_name(path(i));
    common.erase(std::ranges::mismatch(common, other).in1, common.end());
  }
  const std::size_t shared = common.rfind('/') + 1;
  Digest digest;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    check_cancelled();
    digest.add(std::string_view(public_name(path(i))).substr(shared)).add(sizes[i]);
    bytes += sizes[i];
  }
  return fmt::format("{} files, {} bytes, digest {}", with_commas(sizes.size()), with_commas(bytes),
                     digest.hex());
}

std::vector<std::uint64_t> sizes_of_files(std::size_t count,
                                          const std::function<std::string(std::size_t)>& path) {
  std::vector<std::uint64_t> sizes(count);
  const std::string first = count == 0 ? "" : path(0);
  const std::size_t step = is_url(first) ? 1 : 1024;
  for_each_in_parallel((count + step - 1) / step, scan_threads(first), [&](std::size_t part) {
    for (std::size_t i = part * step; i < std::min(count, (part + 1) * step); ++i) {
      check_cancelled();
      sizes[i] = size_of(path(i));
    }
  });
  return sizes;
}

LazyIdentity::~LazyIdentity() {
  delete text_.load();
}

const std::string& LazyIdentity::get(const std::function<std::string()>& compute) const {
  const std::string* known = text_;
  if (known == nullptr) {
    auto text = std::make_unique<const std::string>(compute());
    if (text_.compare_exchange_strong(known, text.get())) {
      known = text.release();
    }
  }
  return *known;
}

}  // namespace hr
