/// An archive, seen as the folder that unpacking it would give.
#pragma once

#include <string>

#include "datapipes/formats/options.h"

namespace hr {

/// Whether the file at `path` is an archive of images in one folder (or one tar) per class,
/// rather than a WebDataset shard, in which files share their keys. It looks at the first few
/// thousand names, and says no for a pipe or for an archive that it cannot read.
bool is_image_archive(const std::string& path, const OpenOptions& options = {});

/// Whether `path` is a folder inside an archive, as "data.zip/train" is.
bool is_folder_in_archive(const std::string& path, const OpenOptions& options = {});

}  // namespace hr
