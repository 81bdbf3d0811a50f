/// cuSOLVER, and the way to the host's LAPACK.

#include <dlfcn.h>

#include <cmath>
#include <cstring>

#include "tests/cuda/simulator/libraries/matrices.h"

#pragma GCC visibility push(default)
#include <cusolverDn.h>
#pragma GCC visibility pop

using namespace sim;
using hr::cpu::LapackMatrix;

const hr::cpu::LapackRoutines& sim::lapack(cudaDataType type) {
  static const hr::cpu::LapackProvider* const kProvider = [] {
    Dl_info self{};
    ::dladdr(reinterpret_cast<const void*>(&lapack), &self);
    const std::string path = self.dli_fname;
    const std::string plugin =
        path.substr(0, path.rfind('/')) + "/../../../plugins/lapack/libheadrace_lapack.so";
    void* opened = ::dlopen(plugin.c_str(), RTLD_NOW | RTLD_LOCAL);
    require(opened != nullptr, cudaErrorUnknown, "the simulator cannot open the LAPACK plugin");
    return reinterpret_cast<decltype(&headrace_lapack_provider_1)>(
        ::dlsym(opened, "headrace_lapack_provider_1"))();
  }();
  return kProvider->routines[(is_complex(type) ? 2 : 0) + (real_type(type) == CUDA_R_64F ? 1 : 0)];
}

Matrix::Matrix(int code, cudaDataType of, const void* start, Int m, Int n, Int pitch)
    : type(of), data(start), rows(static_cast<int>(m)), columns(static_cast<int>(n)) {
  require(size_of(type) > 2 && m > 0 && n > 0 && pitch >= m, code,
          "a type, a size or a leading dimension is wrong");
  require(pitch == m, code, "gaps between columns are not simulated");
}

LapackMatrix Matrix::open() const {
  const Elements checked(data, type, Int{rows} * columns);
  return {const_cast<void*>(data), rows, columns};
}

LapackMatrix Matrix::open_listed(Int index) const {
  Matrix listed = *this;
  listed.data = *reached(static_cast<const void* const*>(data) + index, 1);
  return listed.open();
}

struct cusolverDnContext : Handle {};
struct cusolverDnParams {};

namespace {

constexpr int kInvalid = CUSOLVER_STATUS_INVALID_VALUE;
constexpr auto enter_solver = enter_as<cusolverStatus_t>;
constexpr std::size_t kHostBytes = 24;

/// The elements of workspace for a matrix.
int need(Int m, Int n) {
  return static_cast<int>(m * n + 7);
}

cusolverStatus_t tell_sizes(const char* name, cudaDataType type, Int m, Int n, std::size_t* device,
                            std::size_t* host) {
  return enter_solver(name, [&] {
    *device = need(m, n) * size_of(type);
    *host = kHostBytes;
  });
}

/// The arguments that end a routine of the 64-bit interface.
struct Ending {
  cudaDataType compute;
  void* device;
  std::size_t device_size;
  void* host;
  std::size_t host_size;
  int* info;
};

/// Queues `work(matrix, index)` for `count` matrices in a row, which returns the status of each.
void run(cusolverDnHandle_t handle, const Matrix& first, const Ending& end,
         const std::function<int(LapackMatrix, Int)>& work, Int count = 1) {
  const Int elements = Int{first.rows} * first.columns;
  require(end.compute == first.type, kInvalid, "those types do not go together");
  require(end.device_size >= static_cast<std::size_t>(need(first.rows, first.columns * count) *
                                                      size_of(first.type)),
          kInvalid, "the workspace is too small");
  if (end.host != nullptr || end.host_size != 0) {
    require(end.host_size >= kHostBytes, kInvalid, "the host's workspace is too small");
    std::memset(end.host, 0xff, kHostBytes);
  }
  handle->queue(CUSOLVER_STATUS_EXECUTION_FAILED, [=] {
    spoil(end.device, end.device_size);
    for (Int i = 0; i < count; ++i) {
      Matrix each = first;
      each.data = static_cast<const std::byte*>(first.data) + i * elements * size_of(first.type);
      const int status = work(each.open(), i);
      require(status != hr::cpu::kNotFinite, cudaErrorLaunchTimeout,
              "an iteration on NaN or infinity might never end");
      reached(end.info, count)[i] = status;
    }
  });
}

void* open_vector(const void* data, cudaDataType type, Int length, Int index = 0) {
  return reached(static_cast<std::byte*>(const_cast<void*>(data)) + index * length * size_of(type),
                 length * size_of(type));
}

void spoil_matrix(LapackMatrix a, cudaDataType type) {
  spoil(a.data, size_of(type) * a.rows * a.columns);
}

/// The other half may serve as workspace. A pivot that is NaN is no failure, and spreads.
int factor_lower(LapackMatrix a, cudaDataType type) {
  const auto at = [&](Int i, Int j) {
    return static_cast<std::byte*>(a.data) + (i + j * a.rows) * size_of(type);
  };
  const int status = lapack(type).cholesky(a);
  bool lost = false;
  for (Int j = 0; j < status; ++j) {
    const void* item = at(status - 1, j);
    lost |= real_type(type) == CUDA_R_32F ? std::isnan(*static_cast<const float*>(item))
                                          : std::isnan(*static_cast<const double*>(item));
  }
  for (Int j = 0; j < a.columns; ++j) {
    spoil(at(0, j), j * size_of(type));
    if (lost && j >= status - 1) {
      std::memset(at(j, j), 0xff, size_of(type));
    }
  }
  return lost ? 0 : status;
}

void require_lower(cublasFillMode_t half) {
  require(half == CUBLAS_FILL_MODE_LOWER, kInvalid, "only the lower half is simulated");
}

cusolverStatus_t potrf_batched(const char* name, cudaDataType type, cusolverDnHandle_t handle,
                               cublasFillMode_t uplo, int n, const void* A, int lda, int* info,
                               int count) {
  return enter_solver(name, [&] {
    require_lower(uplo);
    const Matrix a(kInvalid, type, A, n, n, lda);
    handle->queue(CUSOLVER_STATUS_EXECUTION_FAILED, [=] {
      for (int i = 0; i < count; ++i) {
        reached(info, count)[i] = factor_lower(a.open_listed(i), type);
      }
    });
  });
}

cusolverStatus_t getrf(const char* name, cudaDataType type, cusolverDnHandle_t handle, int m, int n,
                       void* A, int lda, void* work, int* pivots, int* info) {
  return enter_solver(name, [&] {
    const auto size = static_cast<std::size_t>(need(m, n) * size_of(type));
    run(handle, {kInvalid, type, A, m, n, lda}, {type, work, size, nullptr, 0, info},
        [=](LapackMatrix a, Int) { return lapack(type).lu(a, reached(pivots, std::min(m, n))); });
  });
}

cusolverStatus_t orgqr(const char* name, cudaDataType type, cusolverDnHandle_t handle, int m, int n,
                       int k, void* A, int lda, const void* tau, void* work, int lwork, int* info) {
  return enter_solver(name, [&] {
    require(m >= n && n >= k && k >= 0, kInvalid, "it needs m >= n >= k >= 0");
    const auto size = static_cast<std::size_t>(lwork * size_of(type));
    run(handle, {kInvalid, type, A, m, n, lda}, {type, work, size, nullptr, 0, info},
        [=](LapackMatrix a, Int) {
          return lapack(type).multiply_reflectors(a, k, open_vector(tau, type, k));
        });
  });
}

void syev(cusolverDnHandle_t handle, cusolverEigMode_t job, cublasFillMode_t half,
          const Matrix& all, cudaDataType real, void* values, const Ending& end, Int count) {
  require(real == real_type(all.type), kInvalid, "the eigenvalues must be real");
  const bool vectors = job == CUSOLVER_EIG_MODE_VECTOR;
  const auto work = [=](LapackMatrix a, Int i) {
    return lapack(all.type).eigh(a, half == CUBLAS_FILL_MODE_UPPER, vectors,
                                 open_vector(values, real, a.rows, i));
  };
  run(handle, all, end, work, count);
}

/// Real vectors come as in LAPACK: a conjugate pair is a real and an imaginary part.
int geev(LapackMatrix a, cudaDataType type, cudaDataType complex, void* values, void* vectors) {
  const Int n = a.rows;
  std::vector<Complex> found(n * n);
  const int status = lapack(type).eig(a, open_vector(values, complex, n),
                                      vectors == nullptr ? nullptr : found.data());
  spoil_matrix(a, type);
  if (vectors == nullptr || status != 0) {
    return status;
  }
  const Elements value(values, complex, n);
  const Elements result(vectors, type, n * n);
  for (Int i = 0; i < n * n; ++i) {
    const Complex x = complex == CUDA_C_64F
                          ? found[i]
                          : Complex(reinterpret_cast<std::complex<float>*>(found.data())[i]);
    result.set(i, !is_complex(type) && value[i / n].imag() < 0 ? -x.imag() : x);
  }
  return status;
}

}  // namespace

// The routines share the names of their parameters, where NVIDIA's differ.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

using Size = std::size_t;
using Type = cudaDataType;
using Options = cusolverDnParams_t;

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return enter_solver(__func__, [&] { *handle = new cusolverDnContext; });
}

cusolverStatus_t cusolverDnCreateParams(Options* params) {
  return enter_solver(__func__, [&] { *params = new cusolverDnParams; });
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
  return enter_solver(__func__, [&] { handle->stream = streamId; });
}

#define HR_SIM_ENDING \
  Type compute, void *device, Size device_size, void *host, Size host_size, int *info
#define HR_SIM_END                                      \
  Ending {                                              \
    compute, device, device_size, host, host_size, info \
  }

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, Options, cublasFillMode_t, Int n,
                                             Type type, const void*, Int, Type, Size* device,
                                             Size* host) {
  return tell_sizes(__func__, type, n, n, device, host);
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, Options, cublasFillMode_t uplo, Int n,
                                  Type type, void* A, Int lda, HR_SIM_ENDING) {
  return enter_solver(__func__, [&] {
    require_lower(uplo);
    run(handle, {kInvalid, type, A, n, n, lda}, HR_SIM_END,
        [=](LapackMatrix a, Int) { return factor_lower(a, type); });
  });
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, Options, Int m, Int n, Type type,
                                             const void*, Int, Type, const void*, Type,
                                             Size* device, Size* host) {
  return tell_sizes(__func__, type, m, n, device, host);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, Options, Int m, Int n, Type type,
                                  void* A, Int lda, Type of_tau, void* tau, HR_SIM_ENDING) {
  return enter_solver(__func__, [&] {
    require(of_tau == type, kInvalid, "those types do not go together");
    run(handle, {kInvalid, type, A, m, n, lda}, HR_SIM_END, [=](LapackMatrix a, Int) {
      return lapack(type).reflect(a, open_vector(tau, type, std::min(m, n)));
    });
  });
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t, Options, cusolverEigMode_t,
                                             cublasFillMode_t, Int n, Type type, const void*, Int,
                                             Type, const void*, Type, Size* device, Size* host) {
  return tell_sizes(__func__, type, n, n, device, host);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, Options, cusolverEigMode_t jobz,
                                  cublasFillMode_t uplo, Int n, Type type, void* A, Int lda,
                                  Type of_w, void* W, HR_SIM_ENDING) {
  return enter_solver(__func__, [&] {
    syev(handle, jobz, uplo, {kInvalid, type, A, n, n, lda}, of_w, W, HR_SIM_END, 1);
  });
}

cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t, Options, cusolverEigMode_t,
                                                   cublasFillMode_t, Int n, Type type, const void*,
                                                   Int, Type, const void*, Type, Size* device,
                                                   Size* host, Int count) {
  return tell_sizes(__func__, type, n, n * count, device, host);
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, Options, cusolverEigMode_t jobz,
                                        cublasFillMode_t uplo, Int n, Type type, void* A, Int lda,
                                        Type of_w, void* W, HR_SIM_ENDING, Int count) {
  return enter_solver(__func__, [&] {
    syev(handle, jobz, uplo, {kInvalid, type, A, n, n, lda}, of_w, W, HR_SIM_END, count);
  });
}

cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t, Options, cusolverEigMode_t,
                                            cusolverEigMode_t, Int n, Type type, const void*, Int,
                                            Type, const void*, Type, const void*, Int, Type,
                                            const void*, Int, Type, Size* device, Size* host) {
  return tell_sizes(__func__, type, n, n, device, host);
}

cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t handle, Options, cusolverEigMode_t jobvl,
                                 cusolverEigMode_t jobvr, Int n, Type type, void* A, Int lda,
                                 Type of_w, void* W, Type of_vl, void*, Int ldvl, Type of_vr,
                                 void* VR, Int ldvr, HR_SIM_ENDING) {
  return enter_solver(__func__, [&] {
    require(jobvl == CUSOLVER_EIG_MODE_NOVECTOR && ldvl >= 1 && ldvr == n, kInvalid,
            "it finds only the right vectors, which have no gaps here");
    require(
        of_vl == type && of_vr == type && is_complex(of_w) && real_type(of_w) == real_type(type),
        kInvalid, "those types do not go together, or are not simulated");
    run(handle, {kInvalid, type, A, n, n, lda}, HR_SIM_END, [=](LapackMatrix a, Int) {
      return geev(a, type, of_w, W, jobvr == CUSOLVER_EIG_MODE_VECTOR ? VR : nullptr);
    });
  });
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t, Options, signed char, signed char,
                                             Int m, Int n, Type type, const void*, Int, Type,
                                             const void*, Type, const void*, Int, Type, const void*,
                                             Int, Type, Size* device, Size* host) {
  return tell_sizes(__func__, type, m, n, device, host);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, Options, signed char jobu,
                                  signed char jobvt, Int m, Int n, Type type, void* A, Int lda,
                                  Type of_s, void* S, Type of_u, void* U, Int ldu, Type of_vt,
                                  void* VT, Int ldvt, HR_SIM_ENDING) {
  return enter_solver(__func__, [&] {
    require(m >= n, kInvalid, "gesvd takes no wide matrix");
    require(of_s == real_type(type) && of_u == type && of_vt == type, kInvalid,
            "those types do not go together");
    require(jobu == jobvt && (jobu == 'N' || jobu == 'S' || jobu == 'A'), kInvalid,
            "those jobs are not simulated");
    const Matrix u(kInvalid, type, U, m, jobu == 'A' ? m : n, ldu);
    const Matrix vt(kInvalid, type, VT, n, n, ldvt);
    run(handle, {kInvalid, type, A, m, n, lda}, HR_SIM_END, [=](LapackMatrix a, Int) {
      const LapackMatrix none{nullptr, 1, 1};
      const int status = lapack(type).svd(a, open_vector(S, of_s, n), jobu == 'N' ? none : u.open(),
                                          jobu == 'N' ? none : vt.open());
      spoil_matrix(a, type);
      return status;
    });
  });
}

#define HR_SIM_SOLVER(X, T, TYPE)                                                                 \
  cusolverStatus_t cusolverDn##X##potrfBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo,  \
                                               int n, T* A[], int lda, int* info, int count) {    \
    return potrf_batched(__func__, TYPE, handle, uplo, n, static_cast<const void*>(A), lda, info, \
                         count);                                                                  \
  }                                                                                               \
  cusolverStatus_t cusolverDn##X##getrf_bufferSize(cusolverDnHandle_t, int m, int n, T*, int,     \
                                                   int* size) {                                   \
    return enter_solver(__func__, [&] { *size = need(m, n); });                                   \
  }                                                                                               \
  cusolverStatus_t cusolverDn##X##getrf(cusolverDnHandle_t handle, int m, int n, T* A, int lda,   \
                                        T* work, int* pivots, int* info) {                        \
    return getrf(__func__, TYPE, handle, m, n, A, lda, work, pivots, info);                       \
  }

#define HR_SIM_ORGQR(NAME, T, TYPE)                                                                \
  cusolverStatus_t cusolverDn##NAME##_bufferSize(cusolverDnHandle_t, int m, int n, int, const T*,  \
                                                 int, const T*, int* size) {                       \
    return enter_solver(__func__, [&] { *size = need(m, n); });                                    \
  }                                                                                                \
  cusolverStatus_t cusolverDn##NAME(cusolverDnHandle_t handle, int m, int n, int k, T* A, int lda, \
                                    const T* tau, T* work, int lwork, int* info) {                 \
    return orgqr(__func__, TYPE, handle, m, n, k, A, lda, tau, work, lwork, info);                 \
  }

HR_SIM_FORMS(HR_SIM_SOLVER)
HR_SIM_ORGQR(Sorgqr, float, CUDA_R_32F)
HR_SIM_ORGQR(Dorgqr, double, CUDA_R_64F)
HR_SIM_ORGQR(Cungqr, cuComplex, CUDA_C_32F)
HR_SIM_ORGQR(Zungqr, cuDoubleComplex, CUDA_C_64F)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
