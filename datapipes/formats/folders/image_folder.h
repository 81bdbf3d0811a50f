/// Images in one folder per class, found in torchvision's order.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "datapipes/model/stage.h"
#include "datapipes/storage/string_list.h"

namespace hr {

/// A folder lacks classes, or a class lacks files. As in torchvision, Python's ImageFolder raises
/// FileNotFoundError for it.
class NoSamples : public DataError {
 public:
  using DataError::DataError;
};

inline constexpr std::array<std::string_view, 9> kImageFolderExtensions = {
    "jpg", "jpeg", "png", "ppm", "bmp", "pgm", "tif", "tiff", "webp"};

bool has_image_extension(std::string_view path);

using ClassMap = std::map<std::string, std::int64_t>;

struct LabelledFiles {
  /// The folder that the names start from, or "".
  std::string root;
  StringList names;
  std::vector<std::int64_t> labels;

  std::string path(std::size_t index) const;
};

/// The folders in `root` that are not hidden, numbered in sorted order.
ClassMap find_classes(const std::string& root);

/// The part of another split's `classes` that has a folder in `root`. Throws DataError for a
/// folder that is not among them.
ClassMap classes_present(const std::string& root, const ClassMap& classes);

/// The files, not hidden, under each class's folder. `is_valid_file` is given their paths; if it
/// is empty, they need an image's extension.
LabelledFiles find_samples(const std::string& root, const ClassMap& classes,
                           const std::function<bool(const std::string&)>& is_valid_file,
                           bool allow_empty);

enum class SampleForm : std::uint8_t {
  /// (lazy image, label)
  image,
  /// (path, label)
  path,
  /// {"__key__", "__url__", "image": lazy bytes, "label"}
  fields,
};

StagePtr labelled_files_stage(std::shared_ptr<const LabelledFiles> files, SampleForm form,
                              std::string description);

/// The image at `path`, not yet read.
Value load_image(const std::string& path);

}  // namespace hr
