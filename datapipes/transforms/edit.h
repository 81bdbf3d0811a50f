/// The changes that a step can decide on, with all their numbers drawn. Each kind of thing in a
/// sample then undergoes them in its own way. What an edit points to outlives it.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "datapipes/pixels/borders.h"
#include "datapipes/pixels/filters.h"
#include "datapipes/pixels/warp.h"
#include "datapipes/transforms/recipe.h"
#include "datapipes/transforms/step.h"

namespace hr::image {
namespace edit {

/// It may stick out of the image, which is then padded with zeros.
struct Crop {
  Rect region;
};

struct Resize {
  Size size;
  Filter filter;
};

struct Flip {
  bool vertically;
};

struct Pad {
  pixels::Padding padding;
  pixels::Border border;
  const transforms::Fill* fill;
};

struct Warp {
  std::variant<pixels::Affine, pixels::Rotation> map;
  pixels::Sampling sampling;
  const transforms::Fill* fill;
};

struct Tone {
  enum Operation : std::uint8_t {
    brightness,
    contrast,
    saturation,
    hue,
    sharpness,
    grayscale,
    solarize,
    posterize,
    autocontrast,
    equalize,
    invert,
  };

  Operation operation;

  /// A factor, a shift, a number of channels, a threshold or a number of bits.
  double amount = 0;
};

struct Blur {
  pixels::Gaussian across;
  pixels::Gaussian down;
};

/// With `noise` if that is defined.
struct Erase {
  Rect region;
  pixels::Fill fill;
  Tensor noise;
};

struct Normalize {
  std::span<const float> mean;
  std::span<const float> deviation;
};

struct Cast {
  DType dtype;
  Scaling scaling;
};

struct Become {
  enum Form : std::uint8_t { floats, tensor, image, picture, plain, channels_last };

  Form form;
};

/// The rows for which `kept`, a contiguous bool tensor, is true.
struct Keep {
  Tensor kept;
};

/// Of a batch. Numbers of classes become rows of `classes` first, if that is not zero.
struct Blend {
  double weight;
  std::int64_t classes = 0;
};

struct Paste {
  Rect region;
};

}  // namespace edit

using Edit = std::variant<edit::Crop, edit::Resize, edit::Flip, edit::Pad, edit::Warp, edit::Tone,
                          edit::Blur, edit::Erase, edit::Normalize, edit::Cast, edit::Become,
                          edit::Keep, edit::Blend, edit::Paste>;

}  // namespace hr::image
