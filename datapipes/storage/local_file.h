/// An open regular file on a local disk.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/unique_fd.h"
#include "datapipes/storage/file.h"

namespace hr {

/// Safe to share between threads, and with a forked child. Each `file` is named in errors.
class LocalFile {
 public:
  /// Opens `file.path`. A range shares the descriptor of the reader that found it, or one that a
  /// KeepFilesOpen holds.
  static std::shared_ptr<const LocalFile> of(const File& file);

  LocalFile(std::string path, UniqueFd fd, std::uint64_t size);
  ~LocalFile();

  /// When it was opened.
  std::uint64_t size() const { return size_; }

  /// Now.
  struct stat status() const;

  /// Throws DataError if it ends before `end`.
  void check_holds(const File& file, std::uint64_t end) const;

  /// Fills `target`, which is part of a range that ends at `end`.
  void read(const File& file, std::uint64_t offset, std::span<std::uint8_t> target,
            std::uint64_t end) const;

  /// Has the kernel start to read a range into its cache.
  void read_ahead(std::uint64_t offset, std::uint64_t length) const;

  Buffer map(std::uint64_t offset, std::uint64_t length) const;

 private:
  std::uint64_t present_size() const;

  std::string path_;
  UniqueFd fd_;
  std::uint64_t size_;
};

/// The FileStatus::version of a local file or folder: "SECONDS.NANOSECONDS".
std::string version_of(const struct stat& status);

}  // namespace hr
