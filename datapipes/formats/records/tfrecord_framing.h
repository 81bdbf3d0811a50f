/// The records of a TFRecord file: a length, its checksum, the data, and the data's checksum.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/storage/file.h"
#include "datapipes/streams/decompressor.h"

namespace hr {

inline constexpr std::size_t kRecordHeaderBytes = 12;
inline constexpr std::size_t kRecordFooterBytes = 4;

/// Whether `head` starts with a length and its checksum.
bool starts_with_record(std::string_view head);

/// The same once it is inflated as a zlib stream, which is TensorFlow's "ZLIB".
bool starts_with_zlib_record(std::string_view head);

/// The data of a whole record. Throws Unreadable unless both checksums are right.
Buffer data_of_record(const Buffer& record);

/// Where each record of a plain file starts, and then where the last ends, as 64-bit numbers.
Buffer scan_records(const File& file);

/// Reads a file, compressed or not, from start to end. It checks lengths, but not data.
class RecordStream {
 public:
  /// Starts at `offset` of the content.
  explicit RecordStream(const File& file, std::uint64_t offset = 0);

  /// A whole record. Throws DataError if the file is cut short or a length is damaged.
  std::optional<Buffer> next();

  std::uint64_t offset() const { return offset_; }

 private:
  std::size_t read(std::span<std::uint8_t> target);
  std::size_t read_some(std::span<std::uint8_t> target);

  File file_;
  /// One of the two.
  std::unique_ptr<Stream> plain_;
  std::unique_ptr<Decompressor> packed_;
  std::uint64_t offset_;
  std::vector<std::uint8_t> block_;
  std::span<const std::uint8_t> unread_;
};

}  // namespace hr
