/// One member of a zip, from its local header on.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "datapipes/streams/packing.h"

namespace hr {

inline constexpr std::string_view kZipLocalHeader = "PK\3\4";
inline constexpr std::size_t kZipLocalSize = 30;

/// `Packing::check` for a member with this CRC-32, whose header holds `raw_name`.
std::uint64_t zip_check(std::uint64_t crc, std::string_view raw_name);

/// Where the data starts, given the first `kZipLocalSize` bytes.
std::uint64_t zip_data_offset(std::string_view header);

/// `packed` may go on past the member.
Buffer unpack_zip_member(const Packing& packing, const Buffer& packed,
                         const std::function<std::string()>& subject);

}  // namespace hr
