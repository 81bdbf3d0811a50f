/// What each edit does to images, masks and labels.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "datapipes/pixels/color.h"
#include "datapipes/pixels/convert.h"
#include "datapipes/pixels/mix.h"
#include "datapipes/transforms/boxes.h"
#include "datapipes/transforms/image_ops.h"
#include "datapipes/transforms/item.h"
#include "datapipes/transforms/lazy_image.h"

namespace hr::image {
namespace {

using transforms::InterpolationMode;

/// The pixel of the source that PyTorch's nearest filters read for each of `outputs`.
std::vector<std::int64_t> nearest_pixels(std::int64_t inputs, std::int64_t outputs, bool exact) {
  const float scale = static_cast<float>(inputs) / static_cast<float>(outputs);
  std::vector<std::int64_t> places;
  places.reserve(static_cast<std::size_t>(outputs));
  for (std::int64_t i = 0; i < outputs; ++i) {
    const float place = (static_cast<float>(i) + (exact ? 0.5F : 0.0F)) * scale;
    places.push_back(std::min(static_cast<std::int64_t>(place), inputs - 1));
  }
  return places;
}

/// Of any dtype, and of no masks at all.
Tensor resized_mask(const Tensor& mask, Size size, bool exact) {
  Dims shape = mask.shape();
  shape[shape.size() - 2] = size.height;
  shape[shape.size() - 1] = size.width;
  Tensor result = Tensor::empty(shape, mask.dtype());
  const Tensor source = mask.contiguous();
  const std::vector<std::int64_t> rows = nearest_pixels(mask.size(-2), size.height, exact);
  const std::vector<std::int64_t> columns = nearest_pixels(mask.size(-1), size.width, exact);
  const auto item = static_cast<std::int64_t>(item_size(mask.dtype()));
  std::byte* next = result.raw_data();
  for (std::int64_t top = 0; top < mask.numel() / mask.size(-1); top += mask.size(-2)) {
    for (const std::int64_t row : rows) {
      const std::byte* line = source.raw_data() + (top + row) * mask.size(-1) * item;
      if (item == 1) {
        next = std::ranges::transform(columns, next, [=](std::int64_t x) { return line[x]; }).out;
        continue;
      }
      for (const std::int64_t x : columns) {
        next = std::copy_n(line + x * item, item, next);
      }
    }
  }
  return result;
}

Tensor kept_rows(const Tensor& tensor, const Tensor& kept) {
  const bool* flags = kept.data<bool>();
  Dims shape = tensor.shape();
  shape[0] = std::count(flags, flags + kept.numel(), true);
  if (shape[0] == kept.numel()) {
    return tensor;
  }
  Tensor result = Tensor::empty(shape, tensor.dtype());
  std::int64_t next = 0;
  for (std::int64_t row = 0; row < kept.numel(); ++row) {
    if (flags[row]) {
      result.select(0, next++).copy_(tensor.select(0, row));
    }
  }
  return result;
}

Tensor toned(Tensor image, const edit::Tone& tone, pixels::Rules rules) {
  switch (tone.operation) {
    case edit::Tone::brightness:
      return pixels::adjust_brightness(std::move(image), tone.amount, rules);
    case edit::Tone::contrast:
      return pixels::adjust_contrast(std::move(image), tone.amount, rules);
    case edit::Tone::saturation:
      return pixels::adjust_saturation(std::move(image), tone.amount, rules);
    case edit::Tone::hue:
      return pixels::adjust_hue(std::move(image), tone.amount, rules);
    case edit::Tone::sharpness:
      return pixels::adjust_sharpness(std::move(image), tone.amount, rules);
    case edit::Tone::grayscale:
      return pixels::grayscale(std::move(image), static_cast<int>(tone.amount), rules);
    case edit::Tone::solarize:
      return pixels::solarize(std::move(image), tone.amount);
    case edit::Tone::posterize:
      return pixels::posterize(std::move(image), static_cast<int>(tone.amount));
    case edit::Tone::autocontrast:
      return pixels::autocontrast(std::move(image), rules);
    case edit::Tone::equalize:
      return pixels::equalize(std::move(image));
    case edit::Tone::invert:
      break;
  }
  return pixels::invert(std::move(image));
}

/// Each call gives the item's new data.
class Editor {
 public:
  explicit Editor(Item& item) : item_(item), mask_(item.kind == Kind::mask) {}

  Value operator()(const edit::Crop& crop) const {
    if (!mask_) {
      return cropped_image(item_.data, crop.region);
    }
    const auto [top, left, height, width] = crop.region;
    const Size size = item_.size();
    return pixels::pad(take(), {-left, -top, left + width - size.width, top + height - size.height},
                       pixels::Border::constant);
  }

  Value operator()(edit::Resize resize) const {
    if (mask_) {
      check_size(item_.data, resize.size);
      return resized_mask(take(), resize.size,
                          resize.filter.mode == InterpolationMode::nearest_exact);
    }
    resize.filter.pillow = item_.kind == Kind::picture;
    return resized_image(item_.data, resize.size, resize.filter);
  }

  Value operator()(const edit::Flip& flip) const {
    if (!mask_) {
      return flipped_image(item_.data, flip.vertically);
    }
    return flip.vertically ? pixels::flip_vertically(take()) : pixels::flip_horizontally(take());
  }

  Value operator()(const edit::Pad& pad) const {
    return pixels::pad(take(), pad.padding, pad.border, pad.fill->of(item_.kind));
  }

  Value operator()(const edit::Warp& warp) const {
    const pixels::Sampling sampling = mask_ ? pixels::Sampling::nearest : warp.sampling;
    const pixels::Fill fill = warp.fill->of(item_.kind);
    if (const auto* rotation = std::get_if<pixels::Rotation>(&warp.map)) {
      return pixels::rotate(take(), *rotation, sampling, fill, rules());
    }
    return pixels::affine(take(), std::get<pixels::Affine>(warp.map), sampling, fill, rules());
  }

  Value operator()(const edit::Tone& tone) const { return toned(take(), tone, rules()); }

  Value operator()(const edit::Blur& blur) const {
    return pixels::gaussian_blur(take(), blur.across, blur.down);
  }

  Value operator()(const edit::Erase& erase) const {
    return erase.noise.defined() ? pixels::erase(take(), erase.region, erase.noise)
                                 : pixels::erase(take(), erase.region, erase.fill);
  }

  Value operator()(const edit::Normalize& constants) const {
    return normalized(item_.data, constants.mean, constants.deviation);
  }

  Value operator()(const edit::Cast& cast) const {
    if (!item_.is_image()) {
      return pixels::to_dtype(take(), cast.dtype, false);
    }
    if (item_.kind == Kind::decoded && cast.dtype == DType::uint8 && item_.floating()) {
      item_.kind = Kind::tensor;
    }
    return converted(lazily(), cast.dtype, cast.scaling);
  }

  Value operator()(const edit::Become& become) const {
    switch (become.form) {
      case edit::Become::floats:
        item_.kind = item_.bare ? Kind::tensor : Kind::decoded;
        return dtype_of(item_.data) == DType::uint8
                   ? converted(lazily(), DType::float32, Scaling::divide)
                   : std::move(item_.data);
      case edit::Become::picture:
        return picture();
      case edit::Become::image:
        item_.kind = Kind::image;
        if (const Dims shape = item_.shape(); shape.size() == 2) {
          return take().reshape(shape.prepended(1));
        }
        break;
      case edit::Become::channels_last:
        if (item_.kind == Kind::picture || item_.shape().size() < 3) {
          throw TypeError("ToChannelsLast needs a tensor of shape [..., C, H, W]; put it last");
        }
        item_.channels_last = true;
        break;
      case edit::Become::tensor:
      case edit::Become::plain:
        item_.bare = item_.bare || !item_.is_image();
        item_.kind = Kind::tensor;
        break;
    }
    return std::move(item_.data);
  }

  Value operator()(const edit::Keep& keep) const {
    return kept_rows(item_.data.as_tensor(), keep.kept);
  }

  Value operator()(const edit::Blend& blend) const {
    if (blend.classes == 0) {
      return pixels::mix_up(take(), blend.weight);
    }
    const Tensor labels = item_.data.as_tensor();
    if (labels.dim() == 1) {
      return pixels::mix_up(pixels::one_hot(labels, blend.classes), blend.weight);
    }
    return pixels::mix_up(
        item_.floating() ? labels : pixels::to_dtype(labels, DType::float32, false), blend.weight);
  }

  Value operator()(const edit::Paste& paste) const { return pixels::cut_mix(take(), paste.region); }

 private:
  pixels::Rules rules() const {
    return item_.kind == Kind::picture ? pixels::Rules::pillow : pixels::Rules::torch;
  }

  /// Leaves no other reference behind, so that a kernel may work in place.
  Tensor take() const {
    const Value data = std::exchange(item_.data, {});
    return item_.is_image() ? tensor_of(data) : data.as_tensor();
  }

  /// Pixels that were rendered for an earlier step become floats only as they go into the batch.
  Value lazily() const {
    if (!item_.bare && item_.data.kind() == Value::Kind::tensor) {
      const Tensor& tensor = item_.data.as_tensor();
      if (tensor.dtype() == DType::uint8 && tensor.dim() == 3 && tensor.numel() > 0 &&
          (tensor.size(0) == 1 || tensor.size(0) == 3)) {
        return LazyImage(tensor, "in memory").value();
      }
    }
    return std::move(item_.data);
  }

  Value picture() const {
    const Dims shape = item_.shape();
    const bool floating = item_.floating();
    if (shape.size() != 3 || (shape[0] != 1 && shape[0] != 3) ||
        (!floating && dtype_of(item_.data) != DType::uint8)) {
      throw TypeError("ToPILImage needs uint8 or floats of shape [1 or 3, H, W], not " +
                      item_.data.describe());
    }
    item_.kind = Kind::picture;
    item_.channels_last = false;
    if (!floating) {
      return std::move(item_.data);
    }
    const Tensor levels = pixels::to_dtype(take(), DType::float32, false).contiguous().clone();
    auto* first = levels.data<float>();
    std::transform(first, first + levels.numel(), first, [](float unit) { return unit * 255; });
    return pixels::to_dtype(levels, DType::uint8, false);
  }

  Item& item_;
  bool mask_;
};

template <class... Edits>
bool is_one_of(const Edit& change) {
  return (std::holds_alternative<Edits>(change) || ...);
}

}  // namespace

void Item::apply(const Edit& change) {
  const bool moves = is_one_of<edit::Crop, edit::Resize, edit::Flip, edit::Pad, edit::Warp>(change);
  if (!is_image() && !moves && !is_one_of<edit::Cast, edit::Become, edit::Keep>(change)) {
    return;
  }
  if (const auto* foreign = data.object_if<Foreign>()) {
    data = foreign->edited(change);
  } else if (kind == Kind::boxes && moves) {
    if (layout.height == 0) {
      throw std::invalid_argument("bounding boxes with no image beside them need a canvas_size");
    }
    data = moved(data.as_tensor(), layout, change);
  } else {
    data = std::visit(Editor(*this), change);
  }
}

}  // namespace hr::image
