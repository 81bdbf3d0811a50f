/// The order of a matrix's rows after the exchanges of its LU factorisation.
#pragma once

#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

struct PivotArguments {
  int64_t* order;
  const int32_t* pivots;
  int64_t matrices;
  int64_t rows;
  int64_t exchanges;
  Alarm alarm;
};

#ifdef HR_GPU_CODE

/// Each exchange depends on those before it, so a thread takes a whole matrix.
__global__ void order_rows(const PivotArguments p) {
  for (int64_t matrix = grid_index(); matrix < p.matrices; matrix += grid_size()) {
    int64_t* const order = p.order + matrix * p.rows;
    for (int64_t i = 0; i < p.rows; ++i) {
      order[i] = i;
    }
    for (int64_t i = 0; i < p.exchanges; ++i) {
      const int64_t pivot = p.pivots[matrix * p.exchanges + i];
      if (pivot < 1 || pivot > p.rows) {
        report(p.alarm, pivot, p.rows);
        continue;
      }
      const int64_t row = order[pivot - 1];
      order[pivot - 1] = order[i];
      order[i] = row;
    }
  }
}

#endif

}  // namespace hr::gpu
