/// Opens a remote File, for readers and streams alike.
#pragma once

#include <cstdint>
#include <memory>

#include "datapipes/storage/file.h"
#include "datapipes/streams/stream.h"

namespace hr {

/// If `file` states no size, its first `opening` bytes are fetched.
std::shared_ptr<const RemoteFile> open_remote(const File& file, std::uint64_t opening);

/// The bytes as they are stored, from `offset` on. It also serves where the server has no ranges.
std::unique_ptr<Stream> open_remote_stream(File file, std::uint64_t offset);

}  // namespace hr
