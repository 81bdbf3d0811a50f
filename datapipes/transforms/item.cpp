#include "datapipes/transforms/item.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/recycling.h"
#include "datapipes/transforms/image_ops.h"
#include "datapipes/transforms/lazy_image.h"
#include "value/wire.h"

namespace hr {
namespace {

const WireReviver kMarked("marked image", [](const Value& wire) -> Value {
  return std::make_shared<image::MarkedImage>(wire[0], static_cast<image::Kind>(wire[1].as_int()),
                                              wire[2].as_bool());
});

const WireReviver kMask("mask",
                        [](const Value& wire) { return transforms::mask(wire.as_tensor()); });

const WireReviver kBoxes("boxes", [](const Value& wire) {
  return transforms::bounding_boxes(
      wire[0].as_tensor(),
      {static_cast<transforms::BoundingBoxFormat>(wire[1].as_int()), wire[2].as_int(),
       wire[3].as_int(), static_cast<transforms::ClampingMode>(wire[4].as_int())});
});

void collect(Value& value, image::Slots& leaves) {
  if (value.is_sequence()) {
    for (Value& item : value.items()) {
      collect(item, leaves);
    }
  } else if (value.kind() == Value::Kind::dict) {
    for (auto& [name, field] : value.fields()) {
      collect(field, leaves);
    }
  } else {
    leaves.push_back(&value);
  }
}

Tensor rows_of_four(const Tensor& data) {
  if (data.numel() == 0) {
    return Tensor::empty({0, 4}, data.dtype());
  }
  const DTypeKind numbers = kind_of(data.dtype());
  if (data.dim() < 1 || data.dim() > 2 || data.size(-1) != 4 || !data.device().is_cpu() ||
      numbers == DTypeKind::boolean || numbers == DTypeKind::complex) {
    throw std::invalid_argument("bounding boxes are real numbers of shape [N, 4], not " +
                                Value(data).describe());
  }
  return data.dim() == 2 ? data : data.reshape({1, 4});
}

}  // namespace

namespace transforms {

BoundingBoxes::BoundingBoxes(const Tensor& data, const BoxLayout& layout)
    : data_(rows_of_four(data)), layout_(layout) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 31;
  const bool unknown = layout.height == 0 && layout.width == 0;
  if (!unknown && (std::min(layout.height, layout.width) <= 0 ||
                   std::max(layout.height, layout.width) > kLongest)) {
    throw std::invalid_argument(fmt::format(
        "canvas_size must be the size of an image, not ({}, {})", layout.height, layout.width));
  }
}

std::string BoundingBoxes::describe() const {
  return fmt::format("{} bounding boxes", data_.size(0));
}

Value BoundingBoxes::to_wire() const {
  return list_of(data_, static_cast<int>(layout_.format), layout_.height, layout_.width,
                 static_cast<int>(layout_.clamping_mode));
}

Mask::Mask(Tensor data) : data_(std::move(data)) {
  if (data_.dim() < 2 || data_.size(-2) == 0 || data_.size(-1) == 0 || !data_.device().is_cpu()) {
    throw std::invalid_argument("a mask has the shape [..., H, W], and is not " +
                                Value(data_).describe());
  }
}

std::string Mask::describe() const {
  return "a mask of shape " + to_string(data_.shape());
}

}  // namespace transforms

namespace image {

Dims MarkedImage::shape() const {
  const auto* lazy = pixels_.object_if<LazyTensor>();
  return lazy != nullptr ? lazy->shape() : pixels_.as_tensor().shape();
}

DType MarkedImage::dtype() const {
  const auto* lazy = pixels_.object_if<LazyTensor>();
  return lazy != nullptr ? lazy->dtype() : pixels_.as_tensor().dtype();
}

void MarkedImage::render(const Tensor& target) const {
  if (const auto* lazy = pixels_.object_if<LazyTensor>()) {
    lazy->render(target);
  } else {
    target.copy_(pixels_.as_tensor());
  }
}

Value MarkedImage::to_wire() const {
  return list_of(pixels_, static_cast<int>(kind_), channels_last_);
}

std::optional<Kind> kind_of(const Value& value) {
  if (value.kind() != Value::Kind::object) {
    return value.kind() == Value::Kind::tensor ? std::optional(Kind::tensor) : std::nullopt;
  }
  if (const auto* lazy = value.object_if<LazyImage>()) {
    return lazy->is_picture() ? Kind::picture : Kind::decoded;
  }
  if (const auto* marked = value.object_if<MarkedImage>()) {
    return marked->kind();
  }
  if (const auto* foreign = value.object_if<Foreign>()) {
    return foreign->kind();
  }
  if (value.object_if<transforms::Mask>() != nullptr) {
    return Kind::mask;
  }
  return value.object_if<transforms::BoundingBoxes>() != nullptr ? std::optional(Kind::boxes)
                                                                 : std::nullopt;
}

Slots leaves_of(Value& sample) {
  Slots leaves;
  collect(sample, leaves);
  return leaves;
}

Item::Item(Value value) : kind(kind_of(value).value_or(Kind::tensor)) {
  if (const auto* marked = value.object_if<MarkedImage>()) {
    data = marked->pixels();
    channels_last = marked->channels_last();
  } else if (const auto* boxes = value.object_if<transforms::BoundingBoxes>()) {
    data = boxes->data();
    layout = boxes->layout();
  } else if (const auto* mask = value.object_if<transforms::Mask>()) {
    data = mask->data();
  } else {
    bare = kind == Kind::tensor;
    data = std::move(value);
  }
}

Value Item::close() && {
  if (data.object_if<Foreign>() != nullptr || (bare && kind == Kind::tensor && !channels_last)) {
    return std::move(data);
  }
  if (!is_image()) {
    return kind == Kind::mask ? transforms::mask(data.as_tensor())
                              : transforms::bounding_boxes(data.as_tensor(), layout);
  }
  if (const auto* lazy = data.object_if<LazyImage>(); lazy != nullptr && !channels_last) {
    if (kind == Kind::picture && !lazy->is_picture()) {
      return lazy->as_picture().value();
    }
    if (kind_of(data) == kind) {
      return std::move(data);
    }
  }
  return make_recycled<MarkedImage>(std::move(data), kind, channels_last);
}

bool Item::floating() const {
  if (const auto* foreign = data.object_if<Foreign>()) {
    return foreign->floating();
  }
  const DTypeKind numbers = hr::kind_of(dtype_of(data));
  return numbers == DTypeKind::floating || numbers == DTypeKind::brain_floating;
}

Dims Item::shape() const {
  if (const auto* foreign = data.object_if<Foreign>()) {
    return foreign->shape();
  }
  if (const auto* lazy = data.object_if<LazyImage>()) {
    // Its own `shape` applies the limit, which a crop may yet bring it under.
    const Size size = lazy->recipe().size();
    return {lazy->channels(), size.height, size.width};
  }
  return data.kind() == Value::Kind::tensor ? data.as_tensor().shape() : tensor_of(data).shape();
}

Size Item::size() const {
  if (data.object_if<Foreign>() == nullptr && kind != Kind::mask) {
    return kind == Kind::boxes ? Size{layout.height, layout.width} : size_of(data);
  }
  const Dims sizes = shape();
  if (sizes.size() < 2 || sizes[sizes.size() - 2] == 0 || sizes[sizes.size() - 1] == 0) {
    throw TypeError("an image has the shape [..., H, W] and is not empty, unlike " +
                    data.describe());
  }
  return {sizes[sizes.size() - 2], sizes[sizes.size() - 1]};
}

Tensor Item::rendered() const {
  if (!channels_last) {
    return lowered(data).as_tensor();
  }
  const MarkedImage image(data, kind);
  Tensor target = empty_channels_last(image.shape(), image.dtype());
  image.render(target);
  return target;
}

}  // namespace image
}  // namespace hr
