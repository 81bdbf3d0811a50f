/// Objects behind s3:// URLs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "datapipes/remote/backend.h"
#include "datapipes/remote/request.h"

namespace hr::remote {

const Backend& s3_backend();

struct S3Request {
  /// "s3://bucket/key".
  std::string url;
  /// For messages: "read".
  const char* action = "read";
  std::string method = "GET";
  /// Whether it is about the bucket, and the key is only for messages.
  bool of_bucket = false;
  std::map<std::string, std::string> query;
  Headers headers;
  Buffer body;
  std::optional<Request::Download> download;
  std::optional<int> retries;
};

/// A Call that is signed, finds its bucket's region, and renews credentials that are rejected.
class S3Call {
 public:
  explicit S3Call(S3Request request);

  /// Throws FileError or NetworkError unless it worked.
  Response wait();

 private:
  class Account;

  void send();
  bool amend(const Response& response);

  S3Request request_;
  std::shared_ptr<Account> account_;
  std::string bucket_;
  std::string key_;
  std::string region_;
  std::optional<storage::Credentials> credentials_;
  std::optional<Call> call_;
};

}  // namespace hr::remote
