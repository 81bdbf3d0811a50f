#include "datapipes/remote/http.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/forking.h"

namespace hr::remote {
namespace {

/// Which URLs have been seen to have ranges, and which not to.
class RangeSupport {
 public:
  void note(const std::string& url, bool ranges) {
    const std::scoped_lock lock(mutex_);
    if (known_.size() >= 20'000) {
      known_.clear();
    }
    known_[url] = ranges;
  }

  std::optional<bool> find(const std::string& url) {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(url);
    return found == known_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, bool> known_;
};

Request download(const Range& range, bool streamed) {
  return {.settings = settings(),
          .url = range.url,
          .download = Request::Download{range.offset, range.length, streamed}};
}

class HttpFetch final : public Fetch {
 public:
  explicit HttpFetch(const Range& range) : url_(range.url), call_(download(range, false)) {}

  Piece get() override {
    Response response = call_.wait();
    if (!response.ok()) {
      response.raise("read", url_);
    }
    process_wide<RangeSupport>().note(url_, response.ranges);
    return piece_of(std::move(response));
  }

 private:
  std::string url_;
  Call call_;
};

class HttpStream final : public Stream {
 public:
  explicit HttpStream(Range range) : rest_(std::move(range)) {}

  std::size_t read(std::span<std::uint8_t> target) override {
    std::size_t done = 0;
    while (done < target.size() && (used_ < part_.size() || refill())) {
      const std::size_t count = std::min(target.size() - done, part_.size() - used_);
      std::copy_n(part_.data() + used_, count, reinterpret_cast<char*>(target.data()) + done);
      used_ += count;
      done += count;
    }
    return done;
  }

 private:
  bool refill() {
    if (rest_.length == 0) {
      return false;
    }
    std::optional<Call>& call = call_.get();
    if (!call) {
      call.emplace(download(rest_, true));
    }
    part_ = call->take();
    used_ = 0;
    rest_.offset += part_.size();
    rest_.length -= rest_.length == kToTheEnd ? 0 : part_.size();
    if (part_.empty()) {
      const Response response = call->wait();
      call.reset();
      if (!response.ok()) {
        response.raise("read", rest_.url);
      }
      rest_.length = 0;
    }
    return !part_.empty();
  }

  Range rest_;
  PerProcess<std::optional<Call>> call_;
  std::string part_;
  std::size_t used_ = 0;
};

class Http final : public Backend {
 public:
  std::unique_ptr<Fetch> start(const Range& range) const override {
    return std::make_unique<HttpFetch>(range);
  }

  void list(const std::string& folder, const std::string& /*stem*/, Depth depth,
            const std::function<void(storage::Entry)>& /*visit*/) const override {
    if (depth != Depth::any) {
      throw std::invalid_argument(
          "cannot list " + quote(public_name(folder)) +
          ", since HTTP has no folders. Name the files, as in 'shard-{000..127}.tar'.");
    }
  }

  std::optional<bool> known_ranges(const std::string& url) const override {
    return process_wide<RangeSupport>().find(url);
  }

  std::unique_ptr<Stream> stream(const Range& range) const override {
    return std::make_unique<HttpStream>(range);
  }
};

}  // namespace

const Backend& http_backend() {
  return process_wide<Http>();
}

Piece piece_of(Response response) {
  const auto body = std::make_shared<const std::string>(std::move(response.body));
  return {Buffer(body, {reinterpret_cast<const std::uint8_t*>(body->data()), body->size()}),
          response.size, std::move(response.version), response.ranges};
}

}  // namespace hr::remote
