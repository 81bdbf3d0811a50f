/// Image operations done at once, on tensors of shape [..., H, W] that are not empty. They leave
/// their input as it is.
#pragma once

#include <span>

#include "datapipes/codecs/pixels.h"
#include "datapipes/transforms/taps.h"
#include "tensor_engine/core/tensor.h"

namespace hr::image {

/// A view if `region` lies inside the image. What lies outside is zero.
Tensor cropped(const Tensor& image, const Rect& region);

/// Of uint8 or float32.
Tensor resized(const Tensor& image, Size size, const Filter& filter);

/// Pillow's `resize` with its bilinear filter, of uint8 [C, H, W]. The last of two or four channels
/// is alpha, by which the others are weighted.
Tensor resized_like_pillow(const Tensor& image, Size size);

/// uint8 as float32 in [0, 1].
Tensor unit_floats(const Tensor& image);

/// Of float32 [..., C, H, W]. Each list has C numbers, or one for all channels.
Tensor normalized(const Tensor& image, std::span<const float> mean,
                  std::span<const float> deviation);

}  // namespace hr::image
