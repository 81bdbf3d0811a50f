/// Dropout on the working GPU, which keeps the elements that the CPU keeps.
#pragma once

#include "tensor_engine/cpu/layers/dropout.h"

namespace hr::cuda {

/// As `dropout.apply(target, source)`, for any real floats.
void drop(const cpu::Dropout& dropout, const Tensor& target, const Tensor& source);

}  // namespace hr::cuda
