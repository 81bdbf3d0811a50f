#include "datapipes/streams/inflate.h"

#include <libdeflate.h>

#include "datapipes/streams/compression.h"
#include "datapipes/streams/memory.h"

namespace hr {

Buffer gunzip(const Buffer& compressed, const std::string& subject) {
  return read_all(*decompressed(memory_stream(compressed), Compression::gzip, subject), subject);
}

std::uint32_t crc32_of(std::span<const std::uint8_t> bytes) {
  return libdeflate_crc32(0, bytes.data(), bytes.size());
}

}  // namespace hr
