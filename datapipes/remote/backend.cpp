#include "datapipes/remote/backend.h"

#include <fmt/core.h>

#include <list>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/forking.h"
#include "datapipes/remote/http.h"
#include "datapipes/remote/registered.h"
#include "datapipes/remote/s3.h"
#include "datapipes/remote/syntax.h"

namespace hr::remote {
namespace {

struct Registry {
  std::map<std::string, const Backend*> by_scheme;
  /// One that was replaced may still be in use, and may need the host language to be destroyed.
  std::list<std::unique_ptr<Backend>> all;
};

/// Behind `lock_inherited`.
Registry* registry = nullptr;

const Backend* registered(const std::string& scheme) {
  const auto lock = lock_inherited();
  return registry != nullptr && registry->by_scheme.contains(scheme) ? registry->by_scheme[scheme]
                                                                     : nullptr;
}

}  // namespace

FileStatus Backend::status(const std::string& url) const {
  // Not HEAD, which a presigned URL forbids, and whose errors have no body.
  Piece piece = start({.url = url, .length = 1})->get();
  return {piece.size.value_or(0), std::move(piece.version)};
}

std::unique_ptr<Stream> Backend::stream(const Range& range) const {
  throw NetworkError("cannot read " + quote(public_name(range.url)) +
                     ": the server ignores ranges.");
}

const Backend& backend_of(const std::string& url) {
  const std::string scheme = lowered_ascii(scheme_of(url));
  const Backend* found = registered(scheme);
  if (found == nullptr) {
    found = scheme == "s3" ? &s3_backend() : is_http(url) ? &http_backend() : registered("*");
  }
  if (found == nullptr) {
    throw std::invalid_argument(
        fmt::format("cannot read {}: no filesystem is registered for {}, and only http, https and "
                    "s3 are built in",
                    quote(public_name(url)), quote(scheme)));
  }
  return *found;
}

}  // namespace hr::remote

namespace hr::storage {

void register_filesystem(const std::string& scheme, std::shared_ptr<const Filesystem> filesystem) {
  if (scheme.empty() || (scheme != "*" && scheme_of(scheme + "://") != scheme)) {
    throw std::invalid_argument(quote(scheme) + " is not a scheme, as 'gs' is");
  }
  std::unique_ptr<remote::Backend> backend =
      filesystem == nullptr ? nullptr : remote::backend_for(std::move(filesystem));
  const auto lock = remote::lock_inherited();
  if (remote::registry == nullptr) {
    remote::registry = new remote::Registry();
  }
  remote::registry->by_scheme[remote::lowered_ascii(scheme)] = backend.get();
  remote::registry->all.push_back(std::move(backend));
}

}  // namespace hr::storage
