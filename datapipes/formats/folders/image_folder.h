/// Images in one folder per class, found in torchvision's order.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/error.h"
#include "datapipes/codecs/options.h"
#include "datapipes/formats/folders/image_names.h"
#include "datapipes/formats/folders/labelled_files.h"
#include "datapipes/model/stage.h"

namespace hr {

/// A folder lacks classes, or a class lacks files. As in torchvision, Python's ImageFolder raises
/// FileNotFoundError for it.
class NoSamples : public DataError {
 public:
  using DataError::DataError;
};

using ClassMap = std::map<std::string, std::int64_t>;

/// The folders in `root` that are not hidden, numbered in sorted order. Here and below, `root` may
/// be remote, an archive, or a path into one.
ClassMap find_classes(const std::string& root, const ArchiveOptions& options = {});

/// The part of another split's `classes` that has a folder in `root`. Throws DataError for a
/// folder that is not among them.
ClassMap classes_present(const std::string& root, const ClassMap& classes,
                         const ArchiveOptions& options = {});

/// The files, not hidden, under each class's folder. `is_valid_file` is given their paths; if it
/// is empty, they need an image's extension.
LabelledFiles find_samples(const std::string& root, const ClassMap& classes,
                           const std::function<bool(const std::string&)>& is_valid_file,
                           bool allow_empty, const ArchiveOptions& options = {});

enum class SampleForm : std::uint8_t {
  /// (lazy image, label)
  image,
  /// (path, label)
  path,
  /// {"__key__", "__url__", "image": lazy bytes, "label"}
  fields,
};

StagePtr labelled_files_stage(std::shared_ptr<const LabelledFiles> files, SampleForm form,
                              std::string description, const ImageOptions& image = {});

/// "ImageFolder('train')", with the options that are not the default.
std::string describe_image_folder(const std::string& root, const ImageOptions& image);

/// The image at `path`, which may lead into an archive, not yet read.
Value load_image(const std::string& path, const ImageOptions& options = {});

}  // namespace hr
