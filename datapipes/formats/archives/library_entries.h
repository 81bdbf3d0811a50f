/// What is left to libarchive: 7z, and the four ways to store a sparse file in a tar.
#pragma once

#include <cstdint>
#include <memory>

#include "datapipes/formats/archives/entries.h"

namespace hr {

std::unique_ptr<Entries> seven_zip_entries(FileReader reader, std::uint64_t place);

/// The content of the sparse member whose headers and data are `entry`. Its holes take no memory.
Buffer expand_sparse(File entry);

}  // namespace hr
