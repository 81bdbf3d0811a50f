/// Writes images. The same pixels and options give the same bytes.
#pragma once

#include "base/buffer.h"
#include "datapipes/codecs/recognize.h"
#include "tensor_engine/core/tensor.h"

namespace hr::image {

struct EncodeOptions {
  /// jpeg, png or webp.
  MediaFormat format = MediaFormat::jpeg;
  /// From 1 to 100. PNG has no use for it, and WebP is lossless at 100.
  int quality = 90;
};

/// `pixels` is uint8 [C, H, W] with any strides: grey, grey and alpha, RGB or RGBA. JPEG drops the
/// alpha. Throws std::invalid_argument for other tensors and options, and DataError for a size
/// that the format cannot hold.
Buffer encode(const Tensor& pixels, const EncodeOptions& options = {});

}  // namespace hr::image
