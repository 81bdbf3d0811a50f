/// torchvision's CocoDetection, as a pipe.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "datapipes/pipe.h"

namespace hr {
class CocoFile;
}

namespace hr::datasets {

/// `(image, annotations)` for each image of a COCO file, in the order of their ids. The annotations
/// are a list of dicts, as the file has them. To transform both together, use `map`.
class CocoDetection : public Pipe {
 public:
  CocoDetection(const std::string& root, const std::string& annotation_file,
                const TransformPtr& transform = {}, const TransformPtr& target_transform = {});

  /// Of the images, in order: all ints, or all strings.
  List ids() const;

  /// The id of each category, by its name.
  std::map<std::string, std::int64_t> class_to_idx() const;

 private:
  std::shared_ptr<const CocoFile> file_;
};

}  // namespace hr::datasets
