/// What a pass over a local tar found, kept in memory so that later epochs read no header.
#pragma once

#include <functional>
#include <memory>

#include "datapipes/formats/archives/entries.h"

namespace hr {

/// What `read(tar)` gives, which is the entries from the start. A whole pass that met nothing
/// unusual is given again, for as long as the file's inode, size, mtime and ctime stay the same.
/// A process keeps up to 128 MiB of these.
std::unique_ptr<Entries> entries_read_once(
    FileReader tar, bool allow_missing_end,
    const std::function<std::unique_ptr<Entries>(FileReader)>& read);

}  // namespace hr
