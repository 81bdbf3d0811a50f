/// The attempts at one request: what each sends, and what follows from how it ended.
#pragma once

#include <curl/curl.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "datapipes/remote/request.h"
#include "datapipes/remote/waiting.h"

namespace hr::remote {

/// All but `shared` belongs to the engine's thread.
class Transfer {
 public:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    Response response;
    std::uint64_t received = 0;
    bool done = false;
    /// From a failure until bytes come again.
    bool retrying = false;
    /// A streamed body waits to be taken.
    bool full = false;
    std::atomic<bool> urgent = false;
    std::atomic<bool> abandoned = false;
  };

  explicit Transfer(Request request);

  const storage::Options& options() const { return *request_.settings->options; }

  /// The handle for the next attempt. It must be ended by `release`.
  CURL* prepare();
  CURL* handle() const { return handle_; }
  void release();

  /// Judges an attempt before its release, and says when to make the next, if ever.
  std::optional<Clock::time_point> conclude(CURLcode code);

  bool stalled(Clock::time_point now) const;

  /// Goes on with a streamed body, if that waited and has been taken.
  void resume();

  /// Ends it with a failure.
  void fail(std::string why);

  Shared shared;

 private:
  /// What is known of the attempt under way.
  struct Attempt {
    Headers headers;
    long status = 0;
    /// The body, unless it is the file's bytes.
    std::string text;
    bool head_complete = false;
    bool examined = false;
    bool has_file = false;
    bool paused = false;
    curl_off_t sent = 0;
    /// How many bytes come before the first one that is wanted.
    std::uint64_t skip = 0;
    std::uint64_t received = 0;
    std::string fatal;
  };

  static std::size_t on_header(char* data, std::size_t size, std::size_t count, void* self);
  static std::size_t on_body(char* data, std::size_t size, std::size_t count, void* self);

  void set_headers(const UrlParts& url, bool own_host);
  void set_trust(const UrlParts& url);
  std::string header(const char* name) const;
  void examine();
  std::size_t accept(std::string_view bytes);
  bool redirect();
  std::optional<Clock::time_point> conclude_download(CURLcode code);
  std::optional<Clock::time_point> retry(long status, const std::string& failure);
  std::nullopt_t finish(long status, std::string failure = {});
  std::string describe(CURLcode code) const;

  const Request request_;
  std::string url_;
  CURL* handle_ = nullptr;
  curl_slist* header_list_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_{};
  Attempt attempt_;
  Clock::time_point heard_;
  int failures_ = 0;
  int redirects_ = 0;
};

}  // namespace hr::remote
