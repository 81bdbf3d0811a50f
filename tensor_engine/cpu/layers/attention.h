/// Attention in tiles, which never holds more than one tile of scores for each thread.
///
/// Note [Attention in tiles]
/// A tile has a row for each key and a column for each query, so that a query's largest score and
/// its sum run down a column: each has a lane of a vector to itself. The sums are kept relative to
/// the largest score so far, and scaled down when a later tile has a larger one (Milakov and
/// Gimelshein, 2018). The backward pass makes each tile again from the two (Dao and others, 2022).
#pragma once

#include <cstdint>
#include <tuple>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/layers/dropout.h"

namespace hr::cpu {

struct Attention {
  /// [batch, heads, length, width], none of which is 0, all float32 or all float64. `key` and
  /// `value` have the same number of heads, which divides that of `query`.
  Tensor query;
  Tensor key;
  Tensor value;

  /// Undefined, or [batch, heads, queries, keys]: true where a key takes part, or numbers to add.
  Tensor mask;
  double scale = 1;
  bool causal = false;

  /// Its elements are [batch, heads, keys, `draws_per_key`].
  Dropout dropout;
};

constexpr std::int64_t draws_per_key(std::int64_t queries) {
  return (queries + Dropout::kStep - 1) / Dropout::kStep * Dropout::kStep;
}

/// New memory on the working device with rows of `width`, in the order of those of `model`. Heads
/// that were cut from one row are then joined again without a copy.
Tensor rows_like(const Tensor& model, std::int64_t width);

/// The output, with its strides in the order of the query's, and the statistics that the backward
/// pass needs. A query that has no key gives zeros.
std::tuple<Tensor, Tensor> attend(Attention attention);

/// The gradients of query, key and value.
std::tuple<Tensor, Tensor, Tensor> attend_backward(Attention attention, const Tensor& grad,
                                                   const Tensor& output, const Tensor& statistics);

}  // namespace hr::cpu
