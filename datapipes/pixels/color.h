/// Changes of colour and tone, with the results of torchvision's functions of like name. See
/// rules.h. They take uint8 or any float type, of 1 or 3 channels unless they say otherwise.
#pragma once

#include "datapipes/pixels/rules.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// Each factor is finite and not negative, and 1 changes nothing.
Tensor adjust_brightness(Tensor image, double factor, Rules rules);
Tensor adjust_contrast(Tensor image, double factor, Rules rules);
Tensor adjust_saturation(Tensor image, double factor, Rules rules);

/// `shift` is a part of a full turn, from -0.5 to 0.5.
Tensor adjust_hue(Tensor image, double shift, Rules rules);

/// `channels`, 1 or 3, is how many the result has.
Tensor grayscale(Tensor image, int channels, Rules rules);

Tensor autocontrast(Tensor image, Rules rules);

// These are the same by both rules, and take any number of channels.

/// `threshold` is in the image's own scale, which ends at 255 or at 1.
Tensor solarize(Tensor image, double threshold);

/// Keeps from 0 to 8 `bits`.
Tensor posterize(Tensor image, int bits);
Tensor equalize(Tensor image);
Tensor invert(Tensor image);

}  // namespace hr::pixels
