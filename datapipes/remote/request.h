/// One HTTP exchange, with all its retries and redirects.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "datapipes/remote/backend.h"
#include "datapipes/remote/settings.h"
#include "datapipes/remote/sigv4.h"

namespace hr::remote {

struct Request {
  /// Bytes of a file. If the answer is cut, the rest is asked for.
  struct Download {
    std::uint64_t offset = 0;
    std::uint64_t length = kToTheEnd;
    /// Whether the body is taken with `Call::take` as it comes, and so need not fit in memory.
    bool streamed = false;
  };

  std::shared_ptr<const Settings> settings;
  std::string method = "GET";
  std::string url;
  /// These, the signature and the URL's userinfo go to the URL's own host, and to no other.
  Headers headers;
  std::optional<Signer> signer;
  Buffer body;
  std::optional<Download> download;
  /// Whether it goes to S3, whose ways with errors and certificates are its own.
  bool s3 = false;
  bool through_proxy = true;
  /// In place of the option's.
  std::optional<int> retries;
};

struct Response {
  /// 0 if no usable answer came, and then `failure` says why. A download that worked has 200.
  long status = 0;
  std::string failure;
  int attempts = 0;
  Headers headers;
  std::string body;
  /// Of a download's file, as in a Piece.
  std::optional<std::uint64_t> size;
  std::string version;
  bool ranges = true;

  bool ok() const { return status / 100 == 2; }
  std::string header(const std::string& name) const;

  /// Throws FileError for a missing file, and NetworkError otherwise. `action` is like "read".
  [[noreturn]] void raise(const char* action, const std::string& url,
                          const std::string& advice = {}) const;
};

class Transfer;

/// A request under way. Until someone waits for it, it takes its turn for a connection.
/// Destroying it ends the request. Used by one thread at a time, and only in its own process.
class Call {
 public:
  explicit Call(Request request);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Call it once. It throws only to cancel.
  Response wait();

  /// The next part of a streamed body. After "", `wait` says how it ended.
  std::string take();

 private:
  void await(bool any_bytes);

  std::shared_ptr<Transfer> transfer_;
};

}  // namespace hr::remote
