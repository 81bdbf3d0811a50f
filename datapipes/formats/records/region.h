/// Random access to a file's bytes, in the cheapest way that its place allows.
#pragma once

#include <cstdint>
#include <memory>

#include "datapipes/storage/file.h"

namespace hr {

/// A part of a file that is not packed.
File range_of(File file, std::uint64_t offset, std::uint64_t size);

/// `file` if it can be read at any offset, and else its content in memory: that of a pipe, of a
/// server without ranges, or of a file such as "a.npy.gz". Where data may spell the mark of a
/// compression by chance, clear `trust_content`: the name must then agree.
File seekable(const File& file, bool trust_content = true);

/// A local file is mapped, and a remote one is read by ranges. Safe to share between threads.
class Region {
 public:
  /// `file` can seek.
  explicit Region(const File& file);

  const File& file() const { return file_; }
  std::uint64_t size() const { return size_; }

  /// Fetches all of it now, if it is not resident. Call it before sharing.
  void hold();

  /// All the bytes if they are mapped or in memory, else null.
  const std::uint8_t* resident() const { return resident_ ? bytes_.data() : nullptr; }

  /// Throws DataError if a mapped file has shrunk, since touching a lost page ends the process.
  /// Call it before each use of `resident`, or of what `view` gave earlier.
  void check() const;

  /// Throws DataError if the range passes the end.
  Buffer view(std::uint64_t offset, std::uint64_t length) const;

  /// Says that `view` will soon be called. It neither blocks nor throws.
  void expect(std::uint64_t offset, std::uint64_t length) const;

 private:
  File file_;
  std::uint64_t size_ = 0;
  Buffer bytes_;
  bool resident_ = false;
  /// Counts the mapping, if there is one.
  std::shared_ptr<void> mapping_;
};

}  // namespace hr
