/// The scans of cpu/reduce/scan.h, for a tensor on the working GPU. Floats keep their precision.
#pragma once

#include "tensor_engine/cpu/reduce/scan.h"

namespace hr::cuda {

Tensor scan(cpu::Scan kind, const Tensor& input, std::int64_t dim);
std::tuple<Tensor, Tensor> scan_extreme(const Tensor& input, std::int64_t dim, bool largest);

/// The flat places of the `count` true elements of a contiguous tensor of bools.
Tensor true_places(const Tensor& flags, std::int64_t count);

}  // namespace hr::cuda
