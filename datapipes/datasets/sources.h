/// The sources of pipe.h in two steps, finding and building, so that what was found can be sent to
/// another process and give the same samples there.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datapipes/formats/folders/image_folder.h"
#include "datapipes/pipe.h"

namespace hr {

/// What `datasets::open` found: shards, or else images and their classes.
struct FoundDataset {
  std::string description;
  std::vector<std::string> shards;
  std::shared_ptr<LabelledFiles> images;
  ClassMap classes;
};

FoundDataset find_dataset(const std::vector<std::string>& paths, const std::string& split);

/// Scans the shards. The pipe has random access unless one is compressed.
Pipe pipe_of(const FoundDataset& dataset);

}  // namespace hr
