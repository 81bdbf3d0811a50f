/// Whole buffers of gzip, and the checksum that gzip and zip share.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/buffer.h"

namespace hr {

/// The content of a .gz file. Throws DataError if it is damaged or past a limit.
Buffer gunzip(const Buffer& compressed, const std::string& subject);

std::uint32_t crc32_of(std::span<const std::uint8_t> bytes);

}  // namespace hr
