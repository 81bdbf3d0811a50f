/// cuSOLVER: factorisations, eigenvalues and singular values.

#include <cusolverDn.h>

#include <limits>
#include <vector>

#include "plugins/cuda/libraries/blas.h"

namespace hr::cuda {
namespace {

constexpr const char* kSolver = "libcusolver.so." HR_QUOTE(CUSOLVER_VER_MAJOR);

/// Past this side the batched eigensolver asks for more workspace than it is worth.
constexpr int kMostBatchedEigh = 32;

void must(cusolverStatus_t status, const char* call) {
  if (status == CUSOLVER_STATUS_SUCCESS) {
    return;
  }
  constexpr std::array kCauses{"",
                               "it could not be initialised",
                               "out of memory",
                               "an invalid value",
                               "this GPU is not supported",
                               "a mapping error",
                               "it failed to run",
                               "an internal error",
                               "the type of matrix is not supported",
                               "not supported"};
  throw Failure(std::string(call) + ": " + (status < kCauses.size() ? kCauses[status] : "failed") +
                    " (status " + std::to_string(status) + ")",
                status == CUSOLVER_STATUS_ALLOC_FAILED);
}

struct Session {
  Session() {
    HR_CALL(kSolver, cusolverDnCreate, &handle);
    HR_CALL(kSolver, cusolverDnCreateParams, &options);
  }

  cusolverDnHandle_t handle = nullptr;
  cusolverDnParams_t options = nullptr;
};

/// Runs `body(handle, options, T{})`.
template <class Body>
Status solve(LibraryCall& call, DType dtype, const Body& body) {
  return attempt(call.stream.device, [&] {
    Lease<Session> session(call);
    HR_CALL(kSolver, cusolverDnSetStream, session->handle, native(call.stream));
    switch_type(dtype, [&](auto type) { body(session->handle, session->options, type); });
  });
}

/// The two workspaces of a routine of the 64-bit interface.
struct Workspaces {
  void take(LibraryCall& call) {
    on_device = workspace(call, device_size);
    on_host.resize(host_size);
  }

  std::size_t device_size = 0;
  std::size_t host_size = 0;
  void* on_device = nullptr;
  std::vector<std::byte> on_host;
};

#define HR_SIZES(of) &of.device_size, &of.host_size
#define HR_SPACES(of) of.on_device, of.device_size, of.on_host.data(), of.host_size

template <class T>
using Real = std::conditional_t<kForm<T> % 2 == 0, float, double>;

template <class T>
constexpr cudaDataType kRealType = kForm<T> % 2 == 0 ? CUDA_R_32F : CUDA_R_64F;

/// Vector `index` of those of `length` numbers at `data`.
template <class T>
T* vector_at(const void* data, std::int64_t length, int index) {
  return static_cast<T*>(const_cast<void*>(data)) + length * index;
}

cusolverEigMode_t job_for(bool vectors) {
  return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

}  // namespace

Status NvidiaLibraries::cholesky(LibraryCall& call, const Matrices& a, int* info) {
  return solve(call, a.dtype, [&]<class T>(auto handle, auto options, T) {
    constexpr cublasFillMode_t kHalf = CUBLAS_FILL_MODE_LOWER;
    const int n = a.rows;
    if (a.count > 1 && n <= kMostBatchedSide) {
      void* table = workspace(call, a.count * sizeof(void*));
      send_addresses(call, table, {a});
      HR_TYPED_CALL(kSolver, cusolverDn, potrfBatched, potrfBatched, handle, kHalf, n,
                    static_cast<T**>(table), n, info, a.count);
      return;
    }
    const cudaDataType type = data_type(a.dtype);
    Workspaces spaces;
    HR_CALL(kSolver, cusolverDnXpotrf_bufferSize, handle, options, kHalf, n, type, a.data, n, type,
            HR_SIZES(spaces));
    spaces.take(call);
    for (int i = 0; i < a.count; ++i) {
      HR_CALL(kSolver, cusolverDnXpotrf, handle, options, kHalf, n, type, matrix_at<T>(a, i), n,
              type, HR_SPACES(spaces), info + i);
    }
  });
}

Status NvidiaLibraries::lu(LibraryCall& call, const Matrices& a, int* pivots, int* info) {
  if (a.count > 1 && a.rows == a.columns && a.rows <= kMostBatchedSide) {
    return attempt(call.stream.device, [&] { factor_batch(call, a, pivots, info); });
  }
  return solve(call, a.dtype, [&]<class T>(auto handle, auto /*options*/, T) {
    int size = 0;
    HR_TYPED_CALL(kSolver, cusolverDn, getrf_bufferSize, getrf_bufferSize, handle, a.rows,
                  a.columns, matrix_at<T>(a, 0), a.rows, &size);
    T* work = reinterpret_cast<T*>(workspace(call, size * sizeof(T)));
    for (int i = 0; i < a.count; ++i) {
      HR_TYPED_CALL(kSolver, cusolverDn, getrf, getrf, handle, a.rows, a.columns,
                    matrix_at<T>(a, i), a.rows, work,
                    vector_at<int>(pivots, std::min(a.rows, a.columns), i), info + i);
    }
  });
}

Status NvidiaLibraries::reflect(LibraryCall& call, const Matrices& a, void* tau, int* info) {
  return solve(call, a.dtype, [&]<class T>(auto handle, auto options, T) {
    const cudaDataType type = data_type(a.dtype);
    Workspaces spaces;
    HR_CALL(kSolver, cusolverDnXgeqrf_bufferSize, handle, options, a.rows, a.columns, type, a.data,
            a.rows, type, tau, type, HR_SIZES(spaces));
    spaces.take(call);
    for (int i = 0; i < a.count; ++i) {
      HR_CALL(kSolver, cusolverDnXgeqrf, handle, options, a.rows, a.columns, type,
              matrix_at<T>(a, i), a.rows, type, vector_at<T>(tau, std::min(a.rows, a.columns), i),
              type, HR_SPACES(spaces), info + i);
    }
  });
}

Status NvidiaLibraries::multiply_reflectors(LibraryCall& call, const Matrices& a, int count,
                                            const void* tau, int* info) {
  return solve(call, a.dtype, [&]<class T>(auto handle, auto /*options*/, T) {
    int size = 0;
    HR_TYPED_CALL(kSolver, cusolverDn, orgqr_bufferSize, ungqr_bufferSize, handle, a.rows,
                  a.columns, count, matrix_at<T>(a, 0), a.rows, static_cast<const T*>(tau), &size);
    T* work = reinterpret_cast<T*>(workspace(call, size * sizeof(T)));
    for (int i = 0; i < a.count; ++i) {
      HR_TYPED_CALL(kSolver, cusolverDn, orgqr, ungqr, handle, a.rows, a.columns, count,
                    matrix_at<T>(a, i), a.rows, vector_at<T>(tau, count, i), work, size, info + i);
    }
  });
}

Status NvidiaLibraries::eigh(LibraryCall& call, const Matrices& a, bool upper, bool vectors,
                             void* values, int* info) {
  return solve(call, a.dtype, [&]<class T>(auto handle, auto options, T) {
    const cublasFillMode_t half = upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    const cudaDataType type = data_type(a.dtype);
    const std::int64_t n = a.rows;
    Workspaces spaces;
    if (a.count > 1 && n <= kMostBatchedEigh &&
        n * n * a.count <= std::numeric_limits<int>::max()) {
      HR_CALL(kSolver, cusolverDnXsyevBatched_bufferSize, handle, options, job_for(vectors), half,
              n, type, a.data, n, kRealType<T>, values, type, HR_SIZES(spaces), a.count);
      spaces.take(call);
      HR_CALL(kSolver, cusolverDnXsyevBatched, handle, options, job_for(vectors), half, n, type,
              a.data, n, kRealType<T>, values, type, HR_SPACES(spaces), info, a.count);
      return;
    }
    HR_CALL(kSolver, cusolverDnXsyevd_bufferSize, handle, options, job_for(vectors), half, n, type,
            a.data, n, kRealType<T>, values, type, HR_SIZES(spaces));
    spaces.take(call);
    for (int i = 0; i < a.count; ++i) {
      HR_CALL(kSolver, cusolverDnXsyevd, handle, options, job_for(vectors), half, n, type,
              matrix_at<T>(a, i), n, kRealType<T>, vector_at<Real<T>>(values, n, i), type,
              HR_SPACES(spaces), info + i);
    }
  });
}

Status NvidiaLibraries::eig(LibraryCall& call, const Matrices& a, void* values, void* vectors,
                            int* info) {
  return solve(call, a.dtype, [&]<class T>(auto handle, auto options, T) {
    const cudaDataType type = data_type(a.dtype);
    const cudaDataType complex = kRealType<T> == CUDA_R_32F ? CUDA_C_32F : CUDA_C_64F;
    const cusolverEigMode_t job = job_for(vectors != nullptr);
    const std::int64_t n = a.rows;
    Workspaces spaces;
    HR_CALL(kSolver, cusolverDnXgeev_bufferSize, handle, options, job_for(false), job, n, type,
            a.data, n, complex, values, type, nullptr, n, type, vectors, n, type, HR_SIZES(spaces));
    spaces.take(call);
    for (int i = 0; i < a.count; ++i) {
      HR_CALL(kSolver, cusolverDnXgeev, handle, options, job_for(false), job, n, type,
              matrix_at<T>(a, i), n, complex, vector_at<Real<T>>(values, 2 * n, i), type, nullptr,
              n, type, vector_at<T>(vectors, vectors == nullptr ? 0 : n * n, i), n, type,
              HR_SPACES(spaces), info + i);
    }
  });
}

Status NvidiaLibraries::svd(LibraryCall& call, const Matrices& a, void* values, const Matrices& u,
                            const Matrices& vh, int* info) {
  return solve(call, a.dtype, [&]<class T>(auto handle, auto options, T) {
    const cudaDataType type = data_type(a.dtype);
    const signed char job = u.data == nullptr ? 'N' : u.columns == a.rows ? 'A' : 'S';
    Workspaces spaces;
    HR_CALL(kSolver, cusolverDnXgesvd_bufferSize, handle, options, job, job, a.rows, a.columns,
            type, a.data, a.rows, kRealType<T>, values, type, u.data, a.rows, type, vh.data,
            a.columns, type, HR_SIZES(spaces));
    spaces.take(call);
    for (int i = 0; i < a.count; ++i) {
      HR_CALL(kSolver, cusolverDnXgesvd, handle, options, job, job, a.rows, a.columns, type,
              matrix_at<T>(a, i), a.rows, kRealType<T>, vector_at<Real<T>>(values, a.columns, i),
              type, matrix_at<T>(u, i), a.rows, type, matrix_at<T>(vh, i), a.columns, type,
              HR_SPACES(spaces), info + i);
    }
  });
}

}  // namespace hr::cuda
