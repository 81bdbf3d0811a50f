/// Writes a file on disk that appears whole or not at all.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace hr {

/// Missing folders are made, and the bytes wait in ".NAME.partial" beside the file, so that a later
/// run takes over what a killed one left. Two at once for one path are an Error, and other failures
/// a FileError. Used by one thread at a time. Destroying it before `commit` leaves nothing behind.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::uint8_t> bytes);

  /// Makes the file durable and visible, in place of any other at its path. Nothing may follow.
  void commit();

 private:
  void check(int result) const;
  void flush();
  void write_out(std::string_view bytes) const;

  std::string path_;
  std::string partial_;
  UniqueFd fd_;
  std::string waiting_;
};

/// Makes a rename to `path` durable.
void sync_folder_of(const std::string& path);

}  // namespace hr
