#include "datapipes/streams/compression.h"

#include <utility>

#include "datapipes/streams/decompressor.h"
#include "datapipes/streams/memory.h"

namespace hr {

Compression compression_of(std::string_view head) {
  using namespace std::string_view_literals;
  if (head.starts_with("\x1f\x8b\x08")) {
    return Compression::gzip;
  }
  // pzstd starts with a skippable frame, which has sixteen magic numbers.
  const std::uint64_t magic = number_at(head, 0, 4);
  if (magic == 0xFD2F'B528 || magic >> 4 == 0x184'D2A5) {
    return Compression::zstd;
  }
  if (head.starts_with("\xfd\x37zXZ\0"sv)) {
    return Compression::xz;
  }
  // Text may start with "BZh" too, so the mark of a block or of the end must follow.
  if (head.size() >= 10 && head.starts_with("BZh") &&
      (head.substr(4, 6) == "1AY&SY" || head.substr(4, 6) == "\x17\x72\x45\x38\x50\x90")) {
    return Compression::bzip2;
  }
  return Compression::none;
}

std::unique_ptr<Stream> decompressed(std::unique_ptr<Stream> packed, Compression compression,
                                     std::string subject) {
  if (compression == Compression::none) {
    return packed;
  }
  return std::make_unique<Decompressor>(std::move(packed), decoder_for(compression),
                                        std::move(subject));
}

}  // namespace hr
