/// What the GEMM plugin offers: serial products that any number of threads may call at once.
#pragma once

#include <cstdint>

namespace hr::cpu {

/// Strides count elements. One is 1, and the other is at least the size that it steps over.
struct GemmMatrix {
  void* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// `c = beta * c + alpha * a * b`, where `c` is m by n and is not read if `beta` is 0.
struct GemmCall {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;

  /// Of the matrices' element type.
  const void* alpha;
  const void* beta;
  GemmMatrix a;
  GemmMatrix b;
  GemmMatrix c;

  /// Pack both factors whatever the sizes. Each element's products are then added in an order that
  /// depends on `k` alone.
  bool always_pack;
};

struct GemmProvider {
  /// For float32, float64, complex64 and complex128.
  void (*multiply[4])(const GemmCall& call);
};

}  // namespace hr::cpu

/// The number changes with the structs above.
extern "C" __attribute__((visibility("default"))) const hr::cpu::GemmProvider*
headrace_gemm_provider_1();
