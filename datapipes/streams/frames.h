/// Whole zstd frames, which can be unpacked without those before them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "datapipes/streams/packing.h"

namespace hr {

/// The content of one or more frames. Throws DataError if they are damaged or past a limit.
Buffer unpack_frames(const Buffer& packed, const std::function<std::string()>& subject);

/// `Packing::check` for the frames in `packed`.
std::uint64_t frames_check(const Buffer& packed);

/// What `Packing::unpack` and `Packing::recall` do for `Method::frames`.
Buffer unpack_from_frames(const Packing& packing, const Buffer& packed,
                          const std::function<std::string()>& subject);
std::optional<Buffer> recall_from_frames(const Packing& packing);

}  // namespace hr
