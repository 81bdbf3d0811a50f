/// Results that are the same in every run.
#pragma once

#include "tensor_engine/core/tensor.h"

namespace hr {
namespace cpu {

/// Returns memory that a user is about to get unwritten. In deterministic mode it is first filled
/// with NaN, or with the largest integer.
Tensor unwritten(Tensor tensor);

}  // namespace cpu

/// Every CPU kernel is deterministic anyway. This governs what `empty` and its kin hold, and the
/// order of a GPU's scattered writes.
void use_deterministic_algorithms(bool mode);
bool are_deterministic_algorithms_enabled();

}  // namespace hr
