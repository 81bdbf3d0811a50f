#include "datapipes/remote/s3_upload.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/waiting.h"

namespace hr::remote {
namespace {

constexpr std::size_t kPartsAtOnce = 4;
/// S3 copies at most 5 GB in one request, and may say nothing while it does.
constexpr std::uint64_t kCopyPart = std::uint64_t{512} << 20;

}  // namespace

S3Upload::~S3Upload() {
  sending_.clear();
  if (id_.empty()) {
    return;
  }
  // Parts cost money until they are removed, so this is tried even after a cancellation.
  try {
    const auto check = [deadline = Clock::now() + std::chrono::seconds(5)] {
      if (Clock::now() > deadline) {
        throw Cancelled();
      }
    };
    const CancellationScope scope(check, {}, [&check](double /*excused*/) { check(); });
    S3Call({.url = url_, .method = "DELETE", .query = {{"uploadId", id_}}, .retries = 2}).wait();
  } catch (const std::exception&) {
    // The error that led here matters more.
  }
}

std::size_t S3Upload::part_size() const {
  // There may be only 10,000 parts.
  return std::size_t{8} << (20 + std::min<std::size_t>((finished_ + sending_.size()) / 1000, 8));
}

Buffer S3Upload::take_waiting() {
  const auto bytes = std::make_shared<const std::string>(std::exchange(waiting_, {}));
  return {bytes, {reinterpret_cast<const std::uint8_t*>(bytes->data()), bytes->size()}};
}

void S3Upload::write(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty()) {
    if (waiting_.size() == part_size()) {
      send_part(take_waiting(), {});
    }
    const std::size_t count = std::min(bytes.size(), part_size() - waiting_.size());
    waiting_.append(reinterpret_cast<const char*>(bytes.data()), count);
    bytes = bytes.subspan(count);
  }
}

void S3Upload::send_part(Buffer body, Headers headers) {
  if (id_.empty()) {
    S3Call call({.url = url_, .action = "write", .method = "POST", .query = {{"uploads", ""}}});
    id_ = xml_text(call.wait().body, "UploadId");
    if (id_.empty()) {
      throw NetworkError("cannot write " + quote(url_) + ": the server began no upload.");
    }
  }
  if (sending_.size() == kPartsAtOnce) {
    finish_part();
  }
  const std::string number = std::to_string(finished_ + sending_.size() + 1);
  sending_.push_back(
      std::make_unique<S3Call>(S3Request{.url = url_,
                                         .action = "write",
                                         .method = "PUT",
                                         .query = {{"partNumber", number}, {"uploadId", id_}},
                                         .headers = std::move(headers),
                                         .body = std::move(body)}));
}

void S3Upload::finish_part() {
  const Response response = sending_.front()->wait();
  sending_.pop_front();
  const std::string copied = xml_text(response.body, "ETag");
  parts_ += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>\"{}\"</ETag></Part>", ++finished_,
                        bare_etag(copied.empty() ? response.header("etag") : copied));
}

void S3Upload::complete() {
  while (!sending_.empty()) {
    finish_part();
  }
  waiting_ = "<CompleteMultipartUpload>" + parts_ + "</CompleteMultipartUpload>";
  S3Call({.url = url_,
          .action = "write",
          .method = "POST",
          .query = {{"uploadId", id_}},
          .headers = {{"content-type", "application/xml"}},
          .body = take_waiting()})
      .wait();
  id_.clear();
}

void S3Upload::commit() {
  if (id_.empty()) {
    S3Call({.url = url_, .action = "write", .method = "PUT", .body = take_waiting()}).wait();
  } else {
    send_part(take_waiting(), {});
    complete();
  }
}

void S3Upload::copy(const std::string& from) {
  const std::uint64_t size = s3_backend().status(from).size;
  Headers headers = {
      {"x-amz-copy-source", percent_encoded(from.substr(scheme_of(from).size() + 2), "/")}};
  if (size <= kCopyPart) {
    S3Call({.url = url_, .action = "write", .method = "PUT", .headers = headers}).wait();
    return;
  }
  for (std::uint64_t at = 0; at < size; at += kCopyPart) {
    headers["x-amz-copy-source-range"] =
        fmt::format("bytes={}-{}", at, std::min(at + kCopyPart, size) - 1);
    send_part({}, headers);
  }
  complete();
}

void s3_remove(const std::string& url) {
  try {
    S3Call({.url = url, .action = "remove", .method = "DELETE"}).wait();
  } catch (const FileError&) {
    // It is gone, as wanted.
  }
}

}  // namespace hr::remote
