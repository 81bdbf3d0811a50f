/// Sums of products over labelled dimensions.
#pragma once

#include <string>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::ops {

/// A tensor with a number for each dimension. Dimensions of one number run together.
struct Labelled {
  Tensor tensor;
  Dims labels;
};

/// The product of the terms, summed over each label that `output` lacks. The sizes of one label
/// are equal or 1, no term has a label twice, and some term has each label of `output`.
Tensor contract(std::vector<Labelled> terms, const Dims& output);

/// What `einsum` does.
Tensor evaluate_equation(const std::string& equation, const std::vector<Tensor>& operands);

}  // namespace hr::ops
