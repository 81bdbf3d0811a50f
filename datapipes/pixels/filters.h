/// Operations that mix a pixel with its neighbours. See rules.h. They take uint8 or any float type.
#pragma once

#include <cstdint>

#include "datapipes/pixels/rules.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// Of 1 or 3 channels. `factor` is finite and not negative: 0 blurs, and 1 changes nothing.
Tensor adjust_sharpness(Tensor image, double factor, Rules rules);

/// A bell curve along one axis. `size` is odd, and less than twice the image's extent.
struct Gaussian {
  std::int64_t size = 1;
  double sigma = 1;
};

/// Mirrors the image at its edges. torchvision blurs PIL images as tensors, so there is one rule.
Tensor gaussian_blur(Tensor image, Gaussian across, Gaussian down);

}  // namespace hr::pixels
