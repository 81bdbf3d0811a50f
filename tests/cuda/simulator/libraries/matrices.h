/// What the fakes of cuBLAS and cuSOLVER share. Their factorisations are the host's LAPACK's.
#pragma once

#include "tensor_engine/cpu/linalg/lapack_abi.h"
#include "tests/cuda/simulator/libraries/fakes.h"

namespace sim {

/// For one of the four types that have routines S, D, C and Z.
const hr::cpu::LapackRoutines& lapack(cudaDataType type);

/// A matrix by columns, as a call names it. Refuses with `code` unless its sizes are in order.
struct Matrix {
  Matrix(int code, cudaDataType of, const void* start, Int m, Int n, Int pitch);

  /// For queued work: the one here, and number `index` of a table of addresses.
  hr::cpu::LapackMatrix open() const;
  hr::cpu::LapackMatrix open_listed(Int index) const;

  cudaDataType type;
  const void* data;
  int rows;
  int columns;
};

}  // namespace sim

/// Applies `DEFINE(LETTER, TYPE, DATA_TYPE)` to each form of a routine.
#define HR_SIM_FORMS(DEFINE)       \
  DEFINE(S, float, CUDA_R_32F)     \
  DEFINE(D, double, CUDA_R_64F)    \
  DEFINE(C, cuComplex, CUDA_C_32F) \
  DEFINE(Z, cuDoubleComplex, CUDA_C_64F)
