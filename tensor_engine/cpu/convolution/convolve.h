/// Convolutions, on oneDNN for float32 and else as products of matrices.
#pragma once

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/convolution/geometry.h"

namespace hr::cpu {

/// Batched, and all of one `accumulator_dtype`. See Note [Three convolutions].
struct Convolution {
  /// The lists have an entry for each spatial dimension.
  Dims stride;
  Dims padding;
  Dims dilation;
  std::int64_t groups = 1;

  /// Each is `in_some_format`.
  Tensor input;
  Tensor weight;
  Tensor output;

  /// Contiguous, or undefined. It is added to the output. With the weight it is made too, as the
  /// sum of each channel of the output. The input takes none.
  Tensor bias;
};

/// Overwrites one tensor from the other two. The result is the same for any number of threads.
void convolve(const Convolution& convolution, Role made);

/// Strides without gaps, with the second dimension last or in its place.
Dims strides_with_channels(const Dims& shape, bool last);

Tensor allocate_images(const Dims& shape, bool last, DType dtype);

/// `tensor` itself if it has that dtype and is laid out in that way, or in either, and else a copy.
Tensor in_format(const Tensor& tensor, bool last, DType dtype);
Tensor in_some_format(const Tensor& tensor, DType dtype);

/// The float32 weight as one dimension, in the layout that oneDNN likes for such convolutions on
/// this processor. The input and the output may be undefined.
Tensor pack_weight(const Convolution& convolution);

/// For these, `convolution.weight` is contiguous and has the shape that it had when it was packed.
/// The first overwrites it. The second makes the output, and may use it as scratch space.
void unpack_weight(const Convolution& convolution, const Tensor& packed);
void convolve_packed(const Convolution& convolution, const Tensor& packed);

}  // namespace hr::cpu
