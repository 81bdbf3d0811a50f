/// WebDataset shards as a dataset.
#pragma once

#include <string>

#include "datapipes/formats/format.h"
#include "datapipes/formats/webdataset/manifest.h"

namespace hr {

/// Tar, zip and 7z files. It finds the manifest and the indexes beside them by itself, and gives
/// random access unless a shard is compressed as a whole, is a pipe, or is a remote tar that has
/// no index.
extern const Format kWebDatasetFormat;

/// The same for all the shards of the manifest that was read from `folder`, without reading
/// anything. `source.paths` is not used.
StagePtr open_stored_shards(const std::string& folder, const Manifest& manifest,
                            const Source& source);

}  // namespace hr
