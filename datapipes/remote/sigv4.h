/// AWS Signature Version 4, for S3.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include "datapipes/remote/options.h"
#include "datapipes/remote/syntax.h"

namespace hr::remote {

/// Names are in lower case.
using Headers = std::map<std::string, std::string>;

struct Signer {
  storage::Credentials credentials;
  std::string region;

  /// Adds the authorization and the headers that it covers. The path of `url` must be encoded as
  /// it will be sent, and its query also sorted, with an "=" for each name.
  void sign(std::string_view method, const UrlParts& url, std::string_view body, Headers& headers,
            std::chrono::system_clock::time_point now) const;
};

}  // namespace hr::remote
