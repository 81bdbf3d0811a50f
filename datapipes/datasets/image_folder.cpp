#include "datapipes/datasets/image_folder.h"

#include <algorithm>

#include "datapipes/formats/folders/image_folder.h"

namespace hr::datasets {

ImageFolder::ImageFolder(const std::string& root, const TransformPtr& transform,
                         const ImageFolderOptions& options)
    : Pipe(nullptr) {
  const ArchiveOptions archive{.encoding = options.encoding,
                               .allow_missing_end = options.allow_missing_end};
  class_to_idx_ = options.class_to_idx ? *options.class_to_idx : find_classes(root, archive);
  const ClassMap present =
      options.class_to_idx ? classes_present(root, class_to_idx_, archive) : class_to_idx_;
  auto files = std::make_shared<LabelledFiles>(
      find_samples(root, present, options.is_valid_file, options.allow_empty, archive));
  Pipe pipe(labelled_files_stage(std::move(files), SampleForm::image,
                                 describe_image_folder(root, options.image), options.image));
  pipe = transform == nullptr ? pipe : pipe.map(transform, 0);
  Pipe::operator=(options.target_transform == nullptr ? pipe
                                                      : pipe.map(options.target_transform, 1));
}

std::vector<std::string> ImageFolder::classes() const {
  std::vector<std::string> names;
  names.reserve(class_to_idx_.size());
  for (const auto& [name, label] : class_to_idx_) {
    names.push_back(name);
  }
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair(class_to_idx_.at(name), std::string_view(name));
  });
  return names;
}

}  // namespace hr::datasets
