/// Masks and bounding boxes, which the v2 transforms move along with their image.
/// `lowered` gives the tensor of either, and collation treats them as that tensor.
#pragma once

#include <cstdint>

#include "value/object.h"

namespace hr::transforms {

/// The numbers of these two are part of the wire form.
enum class BoundingBoxFormat : std::uint8_t { xyxy, xywh, cxcywh };

/// Whether boxes are cut off at the canvas. As in torchvision, soft and hard both say so.
enum class ClampingMode : std::uint8_t { none, soft, hard };

/// How the four numbers of a box are to be read.
struct BoxLayout {
  BoundingBoxFormat format = BoundingBoxFormat::xyxy;

  /// The canvas. If both are zero, a transform takes the size of the image beside the boxes.
  std::int64_t height = 0;
  std::int64_t width = 0;
  ClampingMode clamping_mode = ClampingMode::soft;
};

/// The boxes of one image, one a row.
class BoundingBoxes final : public Object {
 public:
  /// `data` is [N, 4], [4] or empty. Throws std::invalid_argument otherwise.
  BoundingBoxes(const Tensor& data, const BoxLayout& layout);

  const Tensor& data() const { return data_; }
  const BoxLayout& layout() const { return layout_; }

  std::string describe() const override;
  std::size_t footprint() const override { return data_.nbytes(); }
  std::optional<Value> lower() const override { return data_; }
  std::string_view wire_name() const override { return "boxes"; }
  Value to_wire() const override;

 private:
  Tensor data_;
  BoxLayout layout_;
};

/// A label for each pixel, which is never blended with its neighbours.
class Mask final : public Object {
 public:
  /// `data` is [..., H, W]. Throws std::invalid_argument otherwise.
  explicit Mask(Tensor data);

  const Tensor& data() const { return data_; }

  std::string describe() const override;
  std::size_t footprint() const override { return data_.nbytes(); }
  std::optional<Value> lower() const override { return data_; }
  std::string_view wire_name() const override { return "mask"; }
  Value to_wire() const override { return data_; }

 private:
  Tensor data_;
};

/// The boxes as a part of a sample.
inline Value bounding_boxes(const Tensor& data, const BoxLayout& layout = {}) {
  return std::make_shared<BoundingBoxes>(data, layout);
}

/// The mask as a part of a sample.
inline Value mask(Tensor data) {
  return std::make_shared<Mask>(std::move(data));
}

}  // namespace hr::transforms
