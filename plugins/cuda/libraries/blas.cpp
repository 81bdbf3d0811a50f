/// cuBLAS: products, triangular systems, and the LU factors of small matrices.

#include "plugins/cuda/libraries/blas.h"

#include <vector>

namespace hr::cuda {
namespace {

constexpr const char* kBlas = "libcublas.so." HR_QUOTE(CUBLAS_VER_MAJOR);

using cuda::must;

void must(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Failure(std::string(call) + ": " + HR_SYMBOL(kBlas, cublasGetStatusString)(status),
                  status == CUBLAS_STATUS_ALLOC_FAILED);
  }
}

struct Session {
  Session() {
    int device = 0;
    int major = 0;
    HR_CUDA(cudaGetDevice, &device);
    HR_CUDA(cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, device);
    // As its documentation recommends.
    workspace_size = std::size_t{major >= 9 ? 32U : 4U} << 20;
    HR_CALL(kBlas, cublasCreate, &handle);
  }

  /// Readies the handle for a call, and returns room for so many `addresses`.
  void* begin(LibraryCall& call, std::size_t addresses, cublasMath_t math = CUBLAS_DEFAULT_MATH) {
    std::byte* memory = workspace(call, workspace_size + addresses * sizeof(void*));
    // In this order, since a new stream resets the workspace.
    HR_CALL(kBlas, cublasSetStream, handle, native(call.stream));
    HR_CALL(kBlas, cublasSetWorkspace, handle, memory, workspace_size);
    HR_CALL(kBlas, cublasSetMathMode, handle, math);
    return memory + workspace_size;
  }

  cublasHandle_t handle = nullptr;
  std::size_t workspace_size = 0;
};

cublasComputeType_t compute_type(const Product& product) {
  switch (product.factor_dtype) {
    case DType::float64:
    case DType::complex128:
      return CUBLAS_COMPUTE_64F;
    case DType::float32:
    case DType::complex64:
      return product.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    default:
      return CUBLAS_COMPUTE_32F;
  }
}

cublasOperation_t operation(bool transposed) {
  return transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

void send_addresses(const LibraryCall& call, void* table, std::initializer_list<Matrices> batches) {
  std::vector<void*> addresses;
  for (const Matrices& a : batches) {
    switch_type(a.dtype, [&]<class T>(T) {
      for (int i = 0; i < a.count; ++i) {
        addresses.push_back(matrix_at<T>(a, i));
      }
    });
  }
  // Memory that is not pinned has been read when this returns.
  HR_CUDA(cudaMemcpyAsync, table, static_cast<const void*>(addresses.data()),
          addresses.size() * sizeof(void*), cudaMemcpyHostToDevice, native(call.stream));
}

void factor_batch(LibraryCall& call, const Matrices& a, int* pivots, int* info) {
  Lease<Session> session(call);
  void* table = session->begin(call, a.count);
  send_addresses(call, table, {a});
  switch_type(a.dtype, [&]<class T>(T) {
    HR_TYPED_CALL(kBlas, cublas, getrfBatched, getrfBatched, session->handle, a.rows,
                  static_cast<T**>(table), a.rows, pivots, info, a.count);
  });
}

Status NvidiaLibraries::multiply(LibraryCall& call, const Product& product) {
  return attempt(call.stream.device, [&] {
    Lease<Session> session(call);
    session->begin(call, 0,
                   product.narrow_sums ? CUBLAS_DEFAULT_MATH
                                       : CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    const Coefficient alpha(product.dtype, product.alpha[0], product.alpha[1]);
    const Coefficient beta(product.dtype, product.beta[0], product.beta[1]);
    const cudaDataType type = data_type(product.factor_dtype);
    // cuBLAS reads by columns, and so is asked for the transpose: b' a'.
    const Factor& a = product.a;
    const Factor& b = product.b;
    const Factor& c = product.c;
    if (product.batch == 1) {
      HR_CALL(kBlas, cublasGemmEx_64, session->handle, operation(b.by_columns),
              operation(a.by_columns), product.columns, product.rows, product.depth, alpha.get(),
              b.data, type, b.pitch, a.data, type, a.pitch, beta.get(), c.data,
              data_type(product.dtype), c.pitch, compute_type(product), CUBLAS_GEMM_DEFAULT);
      return;
    }
    HR_CALL(kBlas, cublasGemmStridedBatchedEx_64, session->handle, operation(b.by_columns),
            operation(a.by_columns), product.columns, product.rows, product.depth, alpha.get(),
            b.data, type, b.pitch, b.batch_stride, a.data, type, a.pitch, a.batch_stride,
            beta.get(), c.data, data_type(product.dtype), c.pitch, c.batch_stride, product.batch,
            compute_type(product), CUBLAS_GEMM_DEFAULT);
  });
}

Status NvidiaLibraries::solve_triangular(LibraryCall& call, const Matrices& a, Triangular how,
                                         const Matrices& b) {
  return attempt(call.stream.device, [&] {
    Lease<Session> session(call);
    const bool batched = a.count > 1 && a.rows <= kMostBatchedSide;
    void* table = session->begin(call, batched ? 2 * static_cast<std::size_t>(a.count) : 0);
    const cublasFillMode_t half = how.upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    const cublasDiagType_t diagonal = how.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    switch_type(a.dtype, [&]<class T>(T) {
      const T one{1};
      if (batched) {
        send_addresses(call, table, {a, b});
        HR_TYPED_CALL(kBlas, cublas, trsmBatched, trsmBatched, session->handle, CUBLAS_SIDE_LEFT,
                      half, operation(how.transposed), diagonal, b.rows, b.columns, &one,
                      static_cast<T**>(table), a.rows, static_cast<T**>(table) + a.count, b.rows,
                      a.count);
        return;
      }
      for (int i = 0; i < a.count; ++i) {
        HR_TYPED_CALL(kBlas, cublas, trsm, trsm, session->handle, CUBLAS_SIDE_LEFT, half,
                      operation(how.transposed), diagonal, b.rows, b.columns, &one,
                      matrix_at<T>(a, i), a.rows, matrix_at<T>(b, i), b.rows);
      }
    });
  });
}

}  // namespace hr::cuda
