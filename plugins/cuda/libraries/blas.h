/// What the routines of cuBLAS and of cuSOLVER share.
#pragma once

#include <cublas_v2.h>

#include <initializer_list>
#include <tuple>

#include "plugins/cuda/libraries/sessions.h"

namespace hr::cuda {

/// Calls `body(T{})` with NVIDIA's type for a dtype of `Matrices`.
template <class Body>
void switch_type(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::float32:
      return body(float{});
    case DType::float64:
      return body(double{});
    case DType::complex64:
      return body(cuComplex{});
    default:
      return body(cuDoubleComplex{});
  }
}

/// The place of T among the four forms of a routine: S, D, C and Z.
template <class T>
inline constexpr int kForm = std::is_same_v<T, float>       ? 0
                             : std::is_same_v<T, double>    ? 1
                             : std::is_same_v<T, cuComplex> ? 2
                                                            : 3;

template <class T>
T* matrix_at(const Matrices& a, int index) {
  return static_cast<T*>(a.data) + std::int64_t{index} * a.rows * a.columns;
}

/// Up to this side, a batched routine beats a loop over the matrices.
inline constexpr int kMostBatchedSide = 512;

/// Queues a copy of the address of each matrix of each batch, in turn, to `table`.
void send_addresses(const LibraryCall& call, void* table, std::initializer_list<Matrices> batches);

/// `Libraries::lu` for a batch of square matrices. Throws Failure.
void factor_batch(LibraryCall& call, const Matrices& a, int* pivots, int* info);

}  // namespace hr::cuda

/// Calls the form for T of a routine that is REAL for S and D, and COMPLEX for C and Z.
#define HR_TYPED_CALL(library, prefix, real, complex, ...)                                  \
  must(std::get<kForm<T>>(std::tuple(HR_SYMBOL(library, prefix##S##real),                   \
                                     HR_SYMBOL(library, prefix##D##real),                   \
                                     HR_SYMBOL(library, prefix##C##complex),                \
                                     HR_SYMBOL(library, prefix##Z##complex)))(__VA_ARGS__), \
       #prefix "<t>" #real)
