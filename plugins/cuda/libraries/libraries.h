/// The plugin's `Libraries`. Each library's routines are in a file of its own.
#pragma once

#include "tensor_engine/cuda/libraries/abi.h"

namespace hr::cuda {

class NvidiaLibraries final : public Libraries {
 public:
  Status multiply(LibraryCall& call, const Product& product) override;
  Status cudnn_version(std::size_t& version) override;
  Status convolve(LibraryCall& call, const ConvolutionProblem& problem,
                  const std::array<void*, 3>& data) override;
  Status pool(LibraryCall& call, const MeanPooling& pooling, void* images, void* pooled,
              bool back) override;
  Status normalize(LibraryCall& call, const BatchNorm& norm, const void* bias,
                   const RunningStatistics& running, void* output) override;
  Status normalize_backward(LibraryCall& call, const BatchNorm& norm, const void* grad,
                            void* to_input, void* to_weight, void* to_bias) override;
  Status transform(LibraryCall& call, const Transform& transform, void* from, void* to,
                   bool inverse) override;
  Status solve_triangular(LibraryCall& call, const Matrices& a, Triangular how,
                          const Matrices& b) override;
  Status cholesky(LibraryCall& call, const Matrices& a, int* info) override;
  Status lu(LibraryCall& call, const Matrices& a, int* pivots, int* info) override;
  Status reflect(LibraryCall& call, const Matrices& a, void* tau, int* info) override;
  Status multiply_reflectors(LibraryCall& call, const Matrices& a, int count, const void* tau,
                             int* info) override;
  Status eigh(LibraryCall& call, const Matrices& a, bool upper, bool vectors, void* values,
              int* info) override;
  Status eig(LibraryCall& call, const Matrices& a, void* values, void* vectors, int* info) override;
  Status svd(LibraryCall& call, const Matrices& a, void* values, const Matrices& u,
             const Matrices& vh, int* info) override;
};

}  // namespace hr::cuda
