/// cuBLAS.

#include "tests/cuda/simulator/libraries/matrices.h"

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#pragma GCC visibility pop

using namespace sim;

struct cublasContext : Handle {
  /// Queues work that uses the workspace.
  void run(const std::function<void()>& work) const {
    require(workspace != nullptr, CUBLAS_STATUS_NOT_SUPPORTED,
            "cuBLAS's own workspace is not simulated");
    queue(CUBLAS_STATUS_EXECUTION_FAILED, [work, start = workspace, size = workspace_size] {
      spoil(start, size);
      work();
    });
  }

  void* workspace = nullptr;
  std::size_t workspace_size = 0;
};

namespace {

constexpr int kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr auto enter_blas = enter_as<cublasStatus_t>;

/// A batch of matrices, which are `rows` by `columns` after their operation.
struct Operand {
  Int stored_rows() const { return operation == CUBLAS_OP_N ? rows : columns; }

  Elements open(Int index) const {
    const Int stored_columns = rows + columns - stored_rows();
    return {static_cast<const std::byte*>(data) + index * stride * size_of(type), type,
            rows * columns == 0 ? 0 : (stored_columns - 1) * pitch + stored_rows()};
  }

  Int place(Int row, Int column) const {
    return operation == CUBLAS_OP_N ? row + column * pitch : column + row * pitch;
  }

  /// By rows, or else by columns.
  template <class T>
  std::vector<T> read(Int index, bool by_rows, bool tf32) const {
    const Elements elements = open(index);
    std::vector<T> all(rows * columns);
    for (Int i = 0; i < rows * columns; ++i) {
      Complex x = elements[by_rows ? place(i / columns, i % columns) : place(i % rows, i / rows)];
      x = tf32 ? Complex(as_tf32(x.real()), as_tf32(x.imag())) : x;
      if constexpr (std::is_same_v<T, double>) {
        all[i] = x.real();
      } else {
        all[i] = operation == CUBLAS_OP_C ? std::conj(x) : x;
      }
    }
    return all;
  }

  const void* data;
  cudaDataType type;
  cublasOperation_t operation;
  Int rows;
  Int columns;
  Int pitch;
  Int stride;
};

template <class T>
void multiply(const Operand& a, const Operand& b, const Operand& c, Int index, T alpha, T beta,
              bool tf32) {
  const Int depth = alpha == T() ? 0 : a.columns;
  const std::vector<T> left = a.read<T>(index, true, tf32);
  const std::vector<T> right = b.read<T>(index, false, tf32);
  const std::vector<T> before = c.read<T>(index, false, false);
  const Elements result = c.open(index);
  for (Int i = 0; i < c.rows * c.columns; ++i) {
    const T* row = left.data() + i % c.rows * depth;
    const T* column = right.data() + i / c.rows * depth;
    T sum{};
    for (Int k = 0; k < depth; ++k) {
      sum += row[k] * column[k];
    }
    result.set(c.place(i % c.rows, i / c.rows),
               alpha * sum + (beta == T() ? T() : beta * before[i]));
  }
}

void gemm(cublasHandle_t handle, const Operand& a, const Operand& b, const Operand& c, Int count,
          const void* alpha_at, const void* beta_at, cublasComputeType_t compute) {
  for (const Operand& each : {a, b, c}) {
    require(each.rows >= 0 && each.columns >= 0 && count >= 0 &&
                each.pitch >= std::max<Int>(each.stored_rows(), 1),
            kInvalid, "a size is negative, or a leading dimension is too small");
  }
  require(count < 2 || c.stride >= c.pitch * (c.columns - 1) + c.rows, kInvalid,
          "the results overlap");
  const bool narrow = size_of(a.type) == 2;
  const bool tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  require(
      a.type == b.type && (c.type == a.type || (narrow && c.type == CUDA_R_32F)) &&
          (real_type(a.type) == CUDA_R_64F ? compute == CUBLAS_COMPUTE_64F
                                           : compute == CUBLAS_COMPUTE_32F || (tf32 && !narrow)),
      CUBLAS_STATUS_NOT_SUPPORTED, "those types do not go together");
  const Complex alpha = coefficient(alpha_at, c.type, is_complex(c.type));
  const Complex beta = coefficient(beta_at, c.type, is_complex(c.type));
  handle->run([=] {
    for (Int i = 0; i < count; ++i) {
      if (is_complex(c.type)) {
        multiply(a, b, c, i, alpha, beta, tf32);
      } else {
        multiply(a, b, c, i, alpha.real(), beta.real(), tf32);
      }
    }
  });
}

/// `count` is -1 for one matrix, and else `A` and `B` are tables of addresses.
cublasStatus_t trsm(const char* name, cudaDataType type, cublasHandle_t handle,
                    cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                    cublasDiagType_t diag, int m, int n, const void* alpha, const void* A, int lda,
                    const void* B, int ldb, int count) {
  return enter_blas(name, [&] {
    using hr::cpu::Triangle;
    require(side == CUBLAS_SIDE_LEFT && coefficient(alpha, type, is_complex(type)) == 1.0,
            CUBLAS_STATUS_NOT_SUPPORTED, "only the left side and an alpha of 1 are simulated");
    const Matrix a(kInvalid, type, A, m, m, lda);
    const Matrix b(kInvalid, type, B, m, n, ldb);
    const Triangle how{uplo == CUBLAS_FILL_MODE_UPPER, diag == CUBLAS_DIAG_UNIT,
                       static_cast<Triangle::Use>("NTC"[trans])};
    handle->run([=] {
      if (count < 0) {
        lapack(type).solve_triangular(a.open(), how, b.open());
      }
      for (int i = 0; i < count; ++i) {
        lapack(type).solve_triangular(a.open_listed(i), how, b.open_listed(i));
      }
    });
  });
}

cublasStatus_t getrf(const char* name, cudaDataType type, cublasHandle_t handle, int n,
                     const void* A, int lda, int* pivots, int* info, int count) {
  return enter_blas(name, [&] {
    const Matrix a(kInvalid, type, A, n, n, lda);
    handle->run([=] {
      for (Int i = 0; i < count; ++i) {
        reached(info, count)[i] = lapack(type).lu(a.open_listed(i), reached(pivots + i * n, n));
      }
    });
  });
}

}  // namespace

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return last_reason();
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return enter_blas("cublasCreate", [&] { *handle = new cublasContext; });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  return enter_blas("cublasSetStream", [&] {
    handle->stream = streamId;
    handle->workspace = nullptr;
  });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace,
                                  std::size_t workspaceSizeInBytes) {
  return enter_blas("cublasSetWorkspace", [&] {
    require(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0, kInvalid,
            "the workspace is not aligned to 256 bytes");
    handle->workspace = workspace;
    handle->workspace_size = workspaceSizeInBytes;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  // Sums are never rounded here, so a test sees the choice in the count of this name.
  const bool exact = mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  return enter_blas(exact ? "cublasSetMathMode(exact sums)" : __func__, [&] {
    require(exact || mode == CUBLAS_DEFAULT_MATH, kInvalid, "that mode is not simulated");
  });
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t transa,
                               cublasOperation_t transb, Int m, Int n, Int k, const void* alpha,
                               const void* A, cudaDataType Atype, Int lda, const void* B,
                               cudaDataType Btype, Int ldb, const void* beta, void* C,
                               cudaDataType Ctype, Int ldc, cublasComputeType_t computeType,
                               cublasGemmAlgo_t /*algo*/) {
  return enter_blas(__func__, [&] {
    gemm(handle, {A, Atype, transa, m, k, lda}, {B, Btype, transb, k, n, ldb},
         {C, Ctype, CUBLAS_OP_N, m, n, ldc}, 1, alpha, beta, computeType);
  });
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n, Int k,
    const void* alpha, const void* A, cudaDataType Atype, Int lda, long long strideA, const void* B,
    cudaDataType Btype, Int ldb, long long strideB, const void* beta, void* C, cudaDataType Ctype,
    Int ldc, long long strideC, Int batchCount, cublasComputeType_t computeType,
    cublasGemmAlgo_t /*algo*/) {
  return enter_blas(__func__, [&] {
    gemm(handle, {A, Atype, transa, m, k, lda, strideA}, {B, Btype, transb, k, n, ldb, strideB},
         {C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC}, batchCount, alpha, beta, computeType);
  });
}

#define HR_SIM_BLAS(X, T, TYPE)                                                                    \
  cublasStatus_t cublas##X##trsm(cublasHandle_t handle, cublasSideMode_t side,                     \
                                 cublasFillMode_t uplo, cublasOperation_t trans,                   \
                                 cublasDiagType_t diag, int m, int n, const T* alpha, const T* A,  \
                                 int lda, T* B, int ldb) {                                         \
    return trsm("cublas" #X "trsm", TYPE, handle, side, uplo, trans, diag, m, n, alpha, A, lda, B, \
                ldb, -1);                                                                          \
  }                                                                                                \
  cublasStatus_t cublas##X##trsmBatched(                                                           \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,                         \
      cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const T* alpha,                \
      const T* const A[], int lda, T* const B[], int ldb, int batchCount) {                        \
    return trsm(__func__, TYPE, handle, side, uplo, trans, diag, m, n, alpha,                      \
                static_cast<const void*>(A), lda, static_cast<const void*>(B), ldb, batchCount);   \
  }                                                                                                \
  cublasStatus_t cublas##X##getrfBatched(cublasHandle_t handle, int n, T* const A[], int lda,      \
                                         int* P, int* info, int batchSize) {                       \
    return getrf(__func__, TYPE, handle, n, static_cast<const void*>(A), lda, P, info, batchSize); \
  }

HR_SIM_FORMS(HR_SIM_BLAS)
