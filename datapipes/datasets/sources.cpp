#include "datapipes/datasets/sources.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "datapipes/datasets/layout.h"
#include "datapipes/formats/webdataset/webdataset.h"
#include "datapipes/stages/files.h"

namespace hr {
FoundDataset find_dataset(const std::vector<std::string>& paths, const std::string& split) {
  if (paths.empty()) {
    throw std::invalid_argument("datasets.open needs at least one path");
  }
  Layout layout = find_layout(paths, split);
  FoundDataset found{fmt::format("open({}{})", describe_strings(paths),
                                 split.empty() ? "" : ", split=" + quote(split)),
                     std::move(layout.shards)};
  if (found.shards.empty()) {
    found.classes = find_classes(layout.image_folder);
    found.images = std::make_shared<LabelledFiles>(
        find_samples(layout.image_folder, found.classes, {}, false));
  }
  return found;
}

Pipe pipe_of(const FoundDataset& dataset) {
  if (dataset.images != nullptr) {
    return Pipe(labelled_files_stage(dataset.images, SampleForm::fields, dataset.description));
  }
  if (StagePtr indexed = index_shards(dataset.shards, dataset.description)) {
    return Pipe(std::move(indexed));
  }
  const Pipe paths(paths_stage(dataset.shards, dataset.description));
  return paths.load_files().read_from_tar().group_by_key();
}

}  // namespace hr
