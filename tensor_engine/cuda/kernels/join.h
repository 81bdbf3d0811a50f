/// The kernel that copies many matrices into the columns of one.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

/// Widths and columns count units, which are the bytes that one thread moves at once.
struct Join {
  static constexpr int kMaxParts = 64;

  struct Part {
    const void* data;
    Divisor<int64_t> width;
    int64_t column;
  };

  void* target;
  int64_t rows;
  int64_t width;
  Part parts[kMaxParts];
};

#ifdef HR_GPU_CODE

/// Each row of the grid takes one part.
template <int kUnit>
__global__ void join(const Join p) {
  using Word = std::conditional_t<kUnit >= 4, uint32_t, uint8_t>;
  using Unit = Vector<Word, kUnit / sizeof(Word)>;
  const Join::Part part = p.parts[blockIdx.y];
  for (int64_t i = grid_index(); i < p.rows * part.width.value; i += grid_size()) {
    const int64_t gaps = part.width.quotient(i) * (p.width - part.width.value);
    static_cast<Unit*>(p.target)[part.column + gaps + i] = static_cast<const Unit*>(part.data)[i];
  }
}

#endif

}  // namespace hr::gpu
