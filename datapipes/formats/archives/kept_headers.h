/// What a pass over a local tar found, kept in memory so that later epochs read no header.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "datapipes/formats/archives/entries.h"

namespace hr {

/// The entries of a tar from a place on, as its headers have them.
using ReadEntries = std::function<std::unique_ptr<Entries>(FileReader tar, std::uint64_t place)>;

/// What `read(tar, 0)` gives. A whole pass that met nothing unusual is given again, for as long as
/// the file's path, inode, size, mtime and ctime stay the same. A process keeps up to 128 MiB of
/// these.
std::unique_ptr<Entries> entries_read_once(FileReader tar, bool allow_missing_end,
                                           ReadEntries read);

}  // namespace hr
