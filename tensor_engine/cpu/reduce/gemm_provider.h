/// Finds the GEMM plugin. Nothing else loads a BLAS, so programs that only load data never do.
#pragma once

#include "tensor_engine/cpu/reduce/gemm_abi.h"

namespace hr::cpu {

/// Opens it on the first call. Throws Error if that fails.
const GemmProvider& gemm_provider();

}  // namespace hr::cpu
