/// float32 products in AVX-512, which Debian's BLIS uses only on Intel's processors.
///
/// oneDNN's are about as fast, but round an element in a way that depends on the sizes of the
/// product, so its tiles could not follow the number of threads.
#pragma once

#include "tensor_engine/cpu/reduce/gemm_abi.h"

namespace hr::cpu {

/// Does the product and returns true, unless the SIMD level is lower or the library is better at
/// these sizes. It takes every call with `always_pack`, and keeps that promise.
bool multiply_in_avx512(const GemmCall& call);

}  // namespace hr::cpu
