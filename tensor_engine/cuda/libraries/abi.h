/// What the CUDA plugin offers of cuBLAS, cuDNN, cuFFT and cuSOLVER, in plain types.
///
/// Note [NVIDIA's libraries]
/// Each is opened when it is first needed. A call borrows a handle, with its plans, that no other
/// thread has meanwhile, and queues its work on the caller's stream. The workspace comes from the
/// caching allocator for that call alone, so streams share none, and none is held between calls.
/// Nothing here is empty, and all pointers are the device's.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

#include "tensor_engine/core/dtype.h"
#include "tensor_engine/cpu/convolution/geometry.h"
#include "tensor_engine/cuda/abi.h"

namespace hr::cuda {

/// Where one call runs.
class LibraryCall {
 public:
  /// Memory for the work that is queued until the next loan or the end of the call, aligned to 256
  /// bytes. Null if there is none.
  virtual void* lend(std::size_t size) noexcept = 0;

  RawStream stream;

 protected:
  ~LibraryCall() = default;
};

/// A batch of matrices. `pitch` is between rows, or between columns if they are `by_columns`.
struct Factor {
  void* data;
  bool by_columns;
  std::int64_t pitch;
  std::int64_t batch_stride;
};

/// `c = alpha * a * b + beta * c`. `c` lies by rows, and is not read if `beta` is 0. Its dtype is
/// that of the factors, or float32 if they have 16 bits.
struct Product {
  DType factor_dtype;
  DType dtype;
  std::int64_t batch;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  Factor a;
  Factor b;
  Factor c;

  /// The real and the imaginary part.
  std::array<double, 2> alpha;
  std::array<double, 2> beta;
  bool tf32;

  /// Whether parts of a sum may be rounded to 16 bits.
  bool narrow_sums;
};

/// A batch of images or volumes without gaps. Only the first `dims` sizes count.
struct Images {
  int dims;
  std::array<std::int64_t, 5> sizes;
  bool channels_last;

  friend auto operator<=>(const Images&, const Images&) = default;
};

/// The output's size is what the others give with `padding` at both ends. The lists have an entry
/// for each spatial dimension, and the groups follow from the channels.
struct ConvolutionProblem {
  cpu::Role made;
  DType dtype;

  /// By role, and all in one format.
  std::array<Images, 3> tensors;
  cpu::Axes stride;
  cpu::Axes padding;
  cpu::Axes dilation;
  bool tf32;
  bool deterministic;

  /// Whether to time several plans, and not to trust cuDNN's guess.
  bool benchmark;

  friend auto operator<=>(const ConvolutionProblem&, const ConvolutionProblem&) = default;
};

/// The means of windows that lie inside the padded images. Each has under 2^31 elements.
struct MeanPooling {
  DType dtype;
  Images images;
  Images pooled;
  std::array<int, 3> kernel;
  std::array<int, 3> stride;
  std::array<int, 3> padding;
  bool counts_padding;
};

/// By the batch's own statistics, for under 2^31 elements of float16, float32 or float64. The
/// pointers after `input` are to a number for each channel, in the compute dtype.
struct BatchNorm {
  DType dtype;
  Images images;
  double eps;
  const void* input;
  const void* weight;

  /// The forward pass writes them: the mean, and one over the standard deviation.
  void* mean;
  void* scale;
};

struct RunningStatistics {
  /// Both may be null.
  void* mean;
  void* variance;
  double momentum;
};

/// Of the last `rank` dimensions of contiguous tensors, without scaling. `sizes` are those of the
/// real side, if there is one. It must be aligned like the complex side.
struct Transform {
  DType from;
  DType to;
  int rank;
  std::array<long long, 3> sizes;
  long long batch;

  friend auto operator<=>(const Transform&, const Transform&) = default;
};

/// `count` matrices one after another, each by columns, of float32 or a wider dtype.
struct Matrices {
  DType dtype;
  void* data;
  int rows;
  int columns;
  int count;
};

struct Triangular {
  bool upper;
  bool unit_diagonal;
  bool transposed;
};

class Libraries {
 public:
  virtual Status multiply(LibraryCall& call, const Product& product) = 0;

  /// Such as 91900 for 9.19.0.
  virtual Status cudnn_version(std::size_t& version) = 0;

  /// `data` is by role.
  virtual Status convolve(LibraryCall& call, const ConvolutionProblem& problem,
                          const std::array<void*, 3>& data) = 0;

  /// Overwrites `pooled`, or with `back` applies the transpose and overwrites `images`.
  /// It may give `unsupported`.
  virtual Status pool(LibraryCall& call, const MeanPooling& pooling, void* images, void* pooled,
                      bool back) = 0;
  virtual Status normalize(LibraryCall& call, const BatchNorm& norm, const void* bias,
                           const RunningStatistics& running, void* output) = 0;
  virtual Status normalize_backward(LibraryCall& call, const BatchNorm& norm, const void* grad,
                                    void* to_input, void* to_weight, void* to_bias) = 0;

  /// From real numbers it goes forward, and to them it is the inverse and overwrites `from`.
  virtual Status transform(LibraryCall& call, const Transform& transform, void* from, void* to,
                           bool inverse) = 0;

  // These are LAPACK's, and work in place. `info` gets a status for each matrix.

  /// `a` has as many matrices as `b`, which becomes the solution.
  virtual Status solve_triangular(LibraryCall& call, const Matrices& a, Triangular how,
                                  const Matrices& b) = 0;

  /// Of the lower half. The upper one is left undefined.
  virtual Status cholesky(LibraryCall& call, const Matrices& a, int* info) = 0;
  virtual Status lu(LibraryCall& call, const Matrices& a, int* pivots, int* info) = 0;
  virtual Status reflect(LibraryCall& call, const Matrices& a, void* tau, int* info) = 0;
  virtual Status multiply_reflectors(LibraryCall& call, const Matrices& a, int count,
                                     const void* tau, int* info) = 0;
  virtual Status eigh(LibraryCall& call, const Matrices& a, bool upper, bool vectors, void* values,
                      int* info) = 0;

  /// The values are complex. `vectors` may be null, and has the dtype of `a`: if that is real, a
  /// conjugate pair comes as a column of real parts and one of imaginary parts.
  virtual Status eig(LibraryCall& call, const Matrices& a, void* values, void* vectors,
                     int* info) = 0;

  /// `a` is not wide. The data of `u` and `vh` may both be null.
  virtual Status svd(LibraryCall& call, const Matrices& a, void* values, const Matrices& u,
                     const Matrices& vh, int* info) = 0;

 protected:
  ~Libraries() = default;
};

}  // namespace hr::cuda
