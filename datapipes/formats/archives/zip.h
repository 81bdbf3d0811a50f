/// The members of a zip, from its central directory. That is read here because libarchive tells
/// nobody a member's offset, packed size or CRC, which a worker needs to unpack it alone.
#pragma once

#include <memory>

#include "datapipes/formats/archives/archive.h"

namespace hr {

bool starts_as_zip(const FileReader& reader);

std::unique_ptr<Archive> open_zip(FileReader reader);

}  // namespace hr
