/// Backward passes. Each runs on the thread that calls it, and several may run at once.
#pragma once

#include <optional>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::autograd {

struct BackwardOptions {
  /// Keeps the saved tensors for another pass. By default it follows `create_graph`.
  std::optional<bool> retain_graph;

  /// Records the pass itself, so that its results can be differentiated.
  bool create_graph = false;

  /// If there are any, only these get a gradient.
  std::vector<Tensor> inputs;
};

/// Adds to the `grad` of the leaves behind `tensors`. A tensor of one element needs no gradient.
void backward(const std::vector<Tensor>& tensors, const std::vector<Tensor>& gradients = {},
              const BackwardOptions& options = {});

struct GradOptions {
  std::optional<bool> retain_graph;
  bool create_graph = false;

  /// An input that the outputs do not depend on gets an undefined tensor, and is no error.
  bool allow_unused = false;
};

/// The gradient of each input. No `grad` changes.
std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                         const std::vector<Tensor>& grad_outputs = {},
                         const GradOptions& options = {});

}  // namespace hr::autograd
