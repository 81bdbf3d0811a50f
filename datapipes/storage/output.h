/// Writes files, on disk or in S3, that appear whole or not at all.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace hr {

/// Used by one thread at a time. Destroying it before `commit` leaves nothing behind.
class Output {
 public:
  virtual ~Output() = default;

  virtual void write(std::span<const std::uint8_t> bytes) = 0;

  /// Makes the file durable and visible, in place of any other at its path. Nothing may follow.
  virtual void commit() = 0;
};

/// On disk, missing folders are made, and the bytes wait in ".NAME.partial" beside the file, so
/// that a later run takes over what a killed one left. Two at once for one path are an Error.
std::unique_ptr<Output> create_output(const std::string& path);

/// It is no error if there is no such file.
void remove_file(const std::string& path);

/// Replaces `to`. Both are on one disk, or both in S3, where this copies and then deletes.
void rename_file(const std::string& from, const std::string& to);

}  // namespace hr
