/// Compressed streams, told by their first bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "datapipes/streams/stream.h"

namespace hr {

enum class Compression : std::uint8_t { none, gzip, zstd, xz, bzip2 };

/// Sixteen bytes are enough.
Compression compression_of(std::string_view head);

/// The content of `packed`, which may be several streams joined. With `none`, `packed` itself.
/// `subject` is how messages name the data.
std::unique_ptr<Stream> decompressed(std::unique_ptr<Stream> packed, Compression compression,
                                     std::string subject);

}  // namespace hr
