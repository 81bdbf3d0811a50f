/// The members of a tar, hard links included.
#pragma once

#include <memory>

#include "datapipes/formats/archives/archive.h"

namespace hr {

/// Tars that were joined end to end are read as one.
std::unique_ptr<Archive> open_tar(FileReader reader, bool or_7z);

}  // namespace hr
