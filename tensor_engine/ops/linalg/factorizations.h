/// The routines of cpu/linalg/lapack.h for the working device: LAPACK's, or cuSOLVER's.
#pragma once

#include "tensor_engine/cpu/linalg/lapack.h"

namespace hr::ops {

struct Factorizations {
  decltype(&cpu::cholesky) cholesky;
  decltype(&cpu::lu) lu;
  decltype(&cpu::pivoted_rows) pivoted_rows;
  decltype(&cpu::solve_triangular) solve_triangular;
  decltype(&cpu::reflect) reflect;
  decltype(&cpu::multiply_reflectors) multiply_reflectors;
  decltype(&cpu::eigh) eigh;
  decltype(&cpu::eig) eig;
  decltype(&cpu::svd) svd;
  decltype(&cpu::least_squares) least_squares;
};

const Factorizations& factorizations();

/// `cpu::first_failure` for any device. On a GPU it waits for the stream.
cpu::Failure first_failure(const Tensor& info);

}  // namespace hr::ops
