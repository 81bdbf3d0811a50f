/// Draws by rejection, on contiguous float64 tensors. Each element or row reads a stream of its
/// own, and so depends on the key and its index alone.
#pragma once

#include <cstdint>

#include "base/philox.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// Replaces each concentration by the logarithm of a gamma number of rate 1, which does not
/// underflow as the number would. A negative one gives NaN.
void replace_by_log_gamma(const Tensor& concentrations, Key key);

/// Spreads `trials` over each row of `counts`, which holds zeros. The rows of `totals` are running
/// sums of weights, and are used in turn, again and again.
void fill_multinomial(const Tensor& counts, const Tensor& totals, std::int64_t trials, Key key);

}  // namespace hr::cpu
