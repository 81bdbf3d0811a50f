/// MixUp and CutMix of a batch, in which sample i is mixed with sample i - 1, and the first with
/// the last. See rules.h.
#pragma once

#include <cstdint>

#include "datapipes/codecs/pixels.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// `weight` of each sample plus the rest of its partner. `batch` is [N, ...] of any float type:
/// images, or labels from `one_hot`. A channels-last batch stays so.
Tensor mix_up(Tensor batch, double weight);

/// Each sample gets its partner's `region`, which lies inside it and may be empty. `batch` is
/// [N, ..., H, W] of any dtype. A channels-last batch stays so.
Tensor cut_mix(Tensor batch, const image::Rect& region);

/// float32 [N, classes] of integer `labels` [N]. Throws DataError if one is not such a class.
Tensor one_hot(const Tensor& labels, std::int64_t classes);

}  // namespace hr::pixels
