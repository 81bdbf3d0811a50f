/// Writes, copies and removes objects in S3.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>

#include "datapipes/remote/s3.h"

namespace hr::remote {

/// One PUT if it is small, and otherwise parts, a few at a time. Unless committed, it is aborted.
class S3Upload {
 public:
  explicit S3Upload(std::string url) : url_(std::move(url)) {}
  S3Upload(const S3Upload&) = delete;
  S3Upload& operator=(const S3Upload&) = delete;
  ~S3Upload();

  void write(std::span<const std::uint8_t> bytes);
  void commit();

  /// In place of writing and committing: has the server copy the object at `from`.
  void copy(const std::string& from);

 private:
  std::size_t part_size() const;
  Buffer take_waiting();
  void send_part(Buffer body, Headers headers);
  void finish_part();
  void complete();

  std::string url_;
  std::string id_;
  std::string waiting_;
  std::deque<std::unique_ptr<S3Call>> sending_;
  std::size_t finished_ = 0;
  /// The XML that names the finished parts.
  std::string parts_;
};

void s3_remove(const std::string& url);

}  // namespace hr::remote
