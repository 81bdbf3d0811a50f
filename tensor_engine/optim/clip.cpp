#include "tensor_engine/optim/clip.h"

#include <fmt/core.h>

#include <stdexcept>

#include "tensor_engine/api/operators.h"
#include "tensor_engine/api/steps_operators.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::nn::utils {

Tensor get_total_norm(const std::vector<Tensor>& tensors, double norm_type,
                      bool error_if_nonfinite) {
  return _total_norm(tensors, norm_type, error_if_nonfinite);
}

Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm, double norm_type,
                       bool error_if_nonfinite) {
  return _clip_grad_norm(parameters, max_norm, norm_type, error_if_nonfinite);
}

void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value) {
  _clip_grad_value(parameters, clip_value);
}

Tensor parameters_to_vector(const std::vector<Tensor>& parameters) {
  std::vector<Tensor> parts;
  parts.reserve(parameters.size());
  for (const Tensor& parameter : parameters) {
    parts.push_back(hr::reshape(parameter, {-1}));
  }
  return hr::cat(parts);
}

void vector_to_parameters(const Tensor& vec, const std::vector<Tensor>& parameters) {
  std::int64_t count = 0;
  for (const Tensor& parameter : parameters) {
    count += parameter.numel();
  }
  if (vec.shape() != Dims{count}) {
    throw std::invalid_argument(
        fmt::format("vector_to_parameters: the parameters have {} elements, but vec has shape {}",
                    count, to_string(vec.shape())));
  }
  const NoGradGuard unrecorded;
  std::int64_t start = 0;
  for (const Tensor& parameter : parameters) {
    hr::copy_(parameter,
              hr::reshape(hr::narrow(vec, 0, start, parameter.numel()), parameter.shape()));
    start += parameter.numel();
  }
}

}  // namespace hr::nn::utils
