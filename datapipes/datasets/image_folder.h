/// torchvision's ImageFolder, as a pipe.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "datapipes/codecs/options.h"
#include "datapipes/pipe.h"

namespace hr::datasets {

struct ImageFolderOptions {
  TransformPtr target_transform = {};
  /// Given each path. By default a file needs an image's extension.
  std::function<bool(const std::string&)> is_valid_file = {};
  bool allow_empty = false;
  /// Another split's labels, to be used instead of numbering this one's folders.
  std::optional<std::map<std::string, std::int64_t>> class_to_idx = {};
  ImageOptions image = {};
  /// For a root that is an archive: as in ArchiveOptions.
  std::string encoding = {};
  bool allow_missing_end = false;
};

/// `(image, label)` for the images in one folder per class, in torchvision's order. `root` may
/// be remote, a tar or zip, or a path into one.
class ImageFolder : public Pipe {
 public:
  explicit ImageFolder(const std::string& root, const TransformPtr& transform = {},
                       const ImageFolderOptions& options = {});

  const std::map<std::string, std::int64_t>& class_to_idx() const { return class_to_idx_; }

  /// In the order of their labels.
  std::vector<std::string> classes() const;

 private:
  std::map<std::string, std::int64_t> class_to_idx_;
};

}  // namespace hr::datasets
