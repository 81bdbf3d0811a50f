/// Reads many small ranges of a file without a system call for each.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "datapipes/storage/file.h"

namespace hr {

/// Safe to share between threads, and across a fork. All readers of a process draw on one small
/// pool of descriptors and buffers, so any number of them may exist. A mapping would be simpler,
/// but ends the process when its file shrinks.
class RangeReader {
 public:
  struct Slot;

  /// Some bytes, which stay valid as long as this does.
  class Lease {
   public:
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    std::string_view text() const { return text_; }

   private:
    friend class RangeReader;
    Lease(const RangeReader& reader, std::uint64_t offset, std::uint64_t length);

    Slot* slot_ = nullptr;
    Buffer own_;
    std::string_view text_;
  };

  /// `file` has a size, or carries its bytes.
  explicit RangeReader(File file);
  RangeReader(const RangeReader&) = delete;
  RangeReader& operator=(const RangeReader&) = delete;
  ~RangeReader();

  const File& file() const { return file_; }

  /// The range lies within the file. Throws DataError if that has shrunk since.
  Lease read(std::uint64_t offset, std::uint64_t length) const { return {*this, offset, length}; }

 private:
  /// Throws DataError if the file is now another. One that has only grown is not.
  FileReader open() const;

  File file_;
  std::uint64_t id_;
  /// Of a local file, when this was made.
  std::string version_;
  std::uint64_t ends_ = 0;
};

}  // namespace hr
