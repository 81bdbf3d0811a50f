#include "datapipes/datasets/coco_detection.h"

#include "datapipes/formats/text/coco.h"

namespace hr::datasets {

CocoDetection::CocoDetection(const std::string& root, const std::string& annotation_file,
                             const TransformPtr& transform, const TransformPtr& target_transform)
    : Pipe(nullptr), file_(std::make_shared<CocoFile>(File::at(annotation_file))) {
  Pipe pipe(coco_pairs_stage(file_, root));
  pipe = transform == nullptr ? pipe : pipe.map(transform, 0);
  Pipe::operator=(target_transform == nullptr ? pipe : pipe.map(target_transform, 1));
}

List CocoDetection::ids() const {
  return file_->ids();
}

std::map<std::string, std::int64_t> CocoDetection::class_to_idx() const {
  return file_->categories();
}

}  // namespace hr::datasets
