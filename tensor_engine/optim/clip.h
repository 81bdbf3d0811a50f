/// Limits on gradients, and parameters as one vector.
#pragma once

#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::nn::utils {

/// The norm of all the elements together. Throws Error if it is asked to and that is not finite.
Tensor get_total_norm(const std::vector<Tensor>& tensors, double norm_type = 2,
                      bool error_if_nonfinite = false);

/// Scales all gradients by one factor, to a total norm of at most `max_norm`. Returns the norm that
/// they had.
Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm, double norm_type = 2,
                       bool error_if_nonfinite = false);

/// Clamps each element of the gradients to [-clip_value, clip_value].
void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value);

/// The elements of the parameters, one after another.
Tensor parameters_to_vector(const std::vector<Tensor>& parameters);

/// Copies them back. Throws std::invalid_argument unless `vec` has exactly as many.
void vector_to_parameters(const Tensor& vec, const std::vector<Tensor>& parameters);

}  // namespace hr::nn::utils
