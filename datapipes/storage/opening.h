/// What readers and streams share in opening a File.
#pragma once

#include <cstdint>
#include <memory>

#include "datapipes/storage/file.h"

namespace hr {

/// If `file` states no size, its first `opening` bytes are fetched.
std::shared_ptr<const RemoteFile> open_remote(const File& file, std::uint64_t opening);

}  // namespace hr
