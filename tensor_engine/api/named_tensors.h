/// The state of a model or an optimiser, as it is saved and loaded.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr {

/// Tensors in a fixed order, each under a name that no other has.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

}  // namespace hr
