/// zstd's seekable format: ordinary frames, then a skippable one that lists their sizes.
#pragma once

#include <cstdint>
#include <vector>

#include "datapipes/formats/archives/tar.h"

namespace hr {

struct FrameStart {
  std::uint64_t in_file = 0;
  std::uint64_t in_content = 0;
};

/// Where each frame starts, and then where the last one ends. Empty unless the file ends in a table
/// that accounts for all of it, with frames that fit in memory.
std::vector<FrameStart> read_seek_table(const FileReader& reader);

/// The index of the frame that holds byte `offset` of the content, or of the end.
std::size_t frame_at(const std::vector<FrameStart>& table, std::uint64_t offset);

/// The tar in those frames, in place.
TarContent seekable_content(FileReader reader, std::vector<FrameStart> table);

}  // namespace hr
