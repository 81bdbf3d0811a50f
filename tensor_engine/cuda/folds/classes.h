/// The losses of classes and of labellings, for contiguous tensors on the working GPU. Floats are
/// all float32 or all float64. A class that is out of range is reported later, by an alarm.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cuda/kernels/ctc.h"

namespace hr::cuda {

/// The classes and the shares of `_read_targets`. `weights` may be undefined.
std::tuple<Tensor, Tensor> read_targets(std::string_view who, const Tensor& targets,
                                        const Tensor& weights, std::int64_t class_count,
                                        std::int64_t ignored, bool averaged, DType dtype);

/// The loss of `each` target, or their total, which is NaN if none counts and it is `averaged`.
/// `terms` is undefined, or `softmax_terms` if the scores are logits.
Tensor class_loss(const Tensor& scores, const Tensor& classes, const Tensor& shares,
                  const Tensor& terms, bool each, bool averaged);

/// What both CTC functions are given. The caller vouches for the samples.
struct Labelling {
  const Tensor& scores;
  const Tensor& labels;
  std::span<const gpu::CtcSample> samples;
  std::int64_t blank;
};

Tensor ctc_losses(const Labelling& labelling);

/// Takes from each of `probabilities` that of its class at its step, given the labels.
void subtract_ctc_posteriors(const Tensor& probabilities, const Labelling& labelling);

}  // namespace hr::cuda
