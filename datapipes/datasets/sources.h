/// `datasets::open` in two steps, finding and building, so that what was found can be sent to
/// another process and give the same samples there.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datapipes/datasets/layout.h"
#include "datapipes/datasets/open.h"
#include "datapipes/formats/folders/image_folder.h"

namespace hr {

struct FoundDataset {
  std::string description;
  Layout layout;
  /// Of an image folder. Its classes are those of the layout.
  std::shared_ptr<LabelledFiles> images = {};

  /// All but `images`, for another process of the same version.
  std::string to_bytes() const;
  static FoundDataset from_bytes(std::string_view bytes, std::shared_ptr<LabelledFiles> images);
};

FoundDataset find_dataset(const std::vector<std::string>& paths, const OpenOptions& options);

/// Scans the files. `options` are those that it was found with.
datasets::Dataset dataset_of(const FoundDataset& found, const OpenOptions& options);

}  // namespace hr
