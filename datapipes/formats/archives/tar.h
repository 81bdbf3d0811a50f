/// The entries of a tar. They are parsed here because libarchive takes several times as long over
/// a header as all the rest of a small sample takes, and cannot start in the middle.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "datapipes/formats/archives/entries.h"
#include "datapipes/streams/blocks.h"

namespace hr {

struct TarContent {
  /// Stands at or before the place where reading starts.
  std::unique_ptr<BlockReader> bytes;

  /// Gives a range of the content as a member, if the tar is read in place. `size` is then known.
  std::function<File(std::string name, std::uint64_t offset, std::uint64_t size)> locate;
  std::uint64_t size = 0;

  /// Smaller members carry their bytes all the same.
  std::uint64_t smallest_range = 0;
};

/// Tars that were joined end to end are read as one. A place is an offset in the content.
std::unique_ptr<Entries> tar_entries(const File& archive, TarContent content, std::uint64_t place,
                                     bool allow_missing_end);

/// The tar that `reader` holds as it is, in place.
TarContent plain_content(FileReader reader);

}  // namespace hr
