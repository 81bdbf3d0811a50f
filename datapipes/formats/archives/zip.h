/// The members of a zip, from its central directory. That is read here because libarchive tells
/// nobody a member's offset, packed size or CRC, which a worker needs to unpack it alone.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "datapipes/formats/archives/members.h"

namespace hr {

bool starts_as_zip(std::string_view head);

/// It reads nothing but the directory and symbolic links. A place is an offset in the directory.
std::unique_ptr<Members> zip_members(FileReader reader, const std::string& encoding,
                                     std::uint64_t place);

/// A stored member of a zip on disk as a bare range, which is read in parts and so without its
/// CRC. Any other file as it is.
File without_zip_header(File file);

}  // namespace hr
