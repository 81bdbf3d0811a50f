/// Factorisations from LAPACK, over a BLIS without threads. Both are linked in with their symbols
/// hidden, so they meet no other library's in the process.
#include <cmath>

#include "plugins/lapack/fortran.h"
#include "plugins/lapack/tiny.h"
#include "tensor_engine/cpu/linalg/lapack_abi.h"

namespace hr::cpu::fortran {
namespace {

using Matrix = LapackMatrix;

// BLIS takes microseconds to prepare an operation on matrices, so up to these sizes it is faster to
// work by vectors. The first two are sides, and the last counts the elements of a solution.
constexpr int kSmallCholesky = 112;
constexpr int kSmallLu = 128;
constexpr int kSmallSolution = 128;

/// Up to this side even its operations on vectors are slower than plain loops.
constexpr int kTiny = 12;

template <class T>
bool is_finite(const T* begin, const T* end) {
  return std::all_of(
      begin, end, [](T x) { return std::isfinite(std::real(x)) && std::isfinite(std::imag(x)); });
}

template <class T>
bool is_finite(Matrix a) {
  return is_finite(column<T>(a, 0), column<T>(a, a.columns));
}

/// Of `n` rows and columns at `corner`. LAPACK's potrf also halves them, but down to single
/// elements, and so spends most of its time in BLIS's preparations.
template <class T>
int cholesky_by_halves(T* corner, int n, int stride) {
  if (n <= kSmallCholesky) {
    return status_of(potf2<T>, 'L', n, corner, stride);
  }
  const int half = n / 2;
  if (const int status = cholesky_by_halves(corner, half, stride); status != 0) {
    return status;
  }
  T* const below = corner + half;
  T* const rest = below + std::ptrdiff_t{half} * stride;
  call(trsm<T>, 'R', 'L', 'C', 'N', n - half, half, T(1), corner, stride, below, stride);
  call(syrk<T>, 'L', 'N', n - half, half, Real<T>(-1), below, stride, Real<T>(1), rest, stride);
  const int status = cholesky_by_halves(rest, n - half, stride);
  return status == 0 ? 0 : half + status;
}

template <class T>
int cholesky(Matrix a) {
  for (int j = 1; j < a.columns; ++j) {
    std::fill_n(column<T>(a, j), j, T());
  }
  return a.rows <= kTiny ? tiny_cholesky<T>(a)
                         : cholesky_by_halves(column<T>(a, 0), a.rows, a.rows);
}

/// BLIS's trsm multiplies by the reciprocals of the diagonal, so they must be in range.
template <class T>
bool has_reciprocals(Matrix a) {
  for (int j = 0; j < a.rows; ++j) {
    if (const Real<T> size = std::abs(column<T>(a, j)[j]);
        !std::isnormal(size) || !std::isnormal(1 / size)) {
      return false;
    }
  }
  return true;
}

template <class T>
void solve_triangular(Matrix a, Triangle triangle, Matrix b) {
  if (a.rows <= kTiny) {
    tiny_solve_triangular<T>(a, triangle, b);
    return;
  }
  const char half = triangle.upper ? 'U' : 'L';
  const char diagonal = triangle.unit_diagonal ? 'U' : 'N';
  if (b.columns > 1 && b.rows * b.columns > kSmallSolution &&
      (triangle.unit_diagonal || has_reciprocals<T>(a))) {
    call(trsm<T>, 'L', half, triangle.use, diagonal, b.rows, b.columns, T(1), a.data, a.rows,
         b.data, b.rows);
    return;
  }
  for (int j = 0; j < b.columns; ++j) {
    call(trsv<T>, half, triangle.use, diagonal, a.rows, a.data, a.rows, column<T>(b, j), 1);
  }
}

template <class T>
int lu(Matrix a, int* pivots) {
  const int side = std::max(a.rows, a.columns);
  return side <= kTiny ? tiny_lu<T>(a, pivots)
                       : status_of(side <= kSmallLu ? getf2<T> : getrf<T>, a.rows, a.columns,
                                   a.data, a.rows, pivots);
}

template <class T>
void solve_lu(Matrix lu, const int* pivots, bool adjoint, Matrix b) {
  if (adjoint) {
    solve_triangular<T>(lu, {.upper = true, .use = Triangle::Use::adjoint}, b);
    solve_triangular<T>(lu, {.unit_diagonal = true, .use = Triangle::Use::adjoint}, b);
  }
  call(laswp<T>, b.columns, b.data, b.rows, 1, b.rows, pivots, adjoint ? -1 : 1);
  if (!adjoint) {
    solve_triangular<T>(lu, {.unit_diagonal = true}, b);
    solve_triangular<T>(lu, {.upper = true}, b);
  }
}

template <class T>
int reflect(Matrix a, void* tau) {
  return with_workspace<T>([&](T* work, int size) {
    return status_of(geqrf<T>, a.rows, a.columns, a.data, a.rows, tau, work, size);
  });
}

template <class T>
int multiply_reflectors(Matrix a, int count, const void* tau) {
  return with_workspace<T>([&](T* work, int size) {
    return status_of(orgqr<T>, a.rows, a.columns, count, a.data, a.rows, tau, work, size);
  });
}

template <class T>
int eigh(Matrix a, bool upper, bool vectors, void* values) {
  const int n = a.rows;
  for (int j = 0; j < n; ++j) {
    if (!is_finite(column<T>(a, j) + (upper ? 0 : j), column<T>(a, j) + (upper ? j + 1 : n))) {
      return kNotFinite;
    }
  }
  const char job = vectors ? 'V' : 'N';
  const char half = upper ? 'U' : 'L';
  const int integer_count = 3 + 5 * n;
  const int real_count = kIsReal<T> ? 0 : vectors ? 1 + 5 * n + 2 * n * n : n;
  const auto integers = scratch<int>(integer_count);
  const auto reals = scratch<Real<T>>(real_count);
  return with_workspace<T>([&](T* work, int size) {
    return kIsReal<T> ? status_of(syevd<T>, job, half, n, a.data, n, values, work, size,
                                  integers.get(), integer_count)
                      : status_of(syevd<T>, job, half, n, a.data, n, values, work, size,
                                  reals.get(), real_count, integers.get(), integer_count);
  });
}

template <class T>
int real_eig(Matrix a, std::complex<T>* values, std::complex<T>* vectors) {
  const int n = a.rows;
  const auto re = scratch<T>(n);
  const auto im = scratch<T>(n);
  const auto packed = scratch<T>(vectors == nullptr ? 0 : n * n);
  const int status = with_workspace<T>([&](T* work, int size) {
    return status_of(geev<T>, 'N', vectors == nullptr ? 'N' : 'V', n, a.data, n, re.get(), im.get(),
                     packed.get(), 1, packed.get(), n, work, size);
  });
  for (int j = 0; j < n && status == 0; ++j) {
    values[j] = {re[j], im[j]};
  }
  for (int j = 0; j < n && status == 0 && vectors != nullptr; ++j) {
    // A conjugate pair of vectors comes as a column of real parts and one of imaginary parts.
    const bool pair = im[j] != 0 && j + 1 < n;
    for (int i = j * n; i < (j + 1) * n; ++i) {
      vectors[i] = {packed[i], pair ? packed[i + n] : 0};
      if (pair) {
        vectors[i + n] = std::conj(vectors[i]);
      }
    }
    j += pair ? 1 : 0;
  }
  return status;
}

template <class T>
int eig(Matrix a, void* values, void* vectors) {
  if (!is_finite<T>(a)) {
    return kNotFinite;
  }
  if constexpr (kIsReal<T>) {
    return real_eig(a, static_cast<std::complex<T>*>(values),
                    static_cast<std::complex<T>*>(vectors));
  } else {
    const auto reals = scratch<Real<T>>(2 * a.rows);
    return with_workspace<T>([&](T* work, int size) {
      return status_of(geev<T>, 'N', vectors == nullptr ? 'N' : 'V', a.rows, a.data, a.rows, values,
                       vectors, 1, vectors, a.rows, work, size, reals.get());
    });
  }
}

template <class T>
int svd(Matrix a, void* values, Matrix u, Matrix vh) {
  if (!is_finite<T>(a)) {
    return kNotFinite;
  }
  const std::size_t few = std::min(a.rows, a.columns);
  const std::size_t many = std::max(a.rows, a.columns);
  const char job = u.data == nullptr ? 'N' : u.columns == vh.rows ? 'S' : 'A';
  const std::size_t real_count =
      job == 'N' ? 7 * few : few * std::max(5 * few + 7, 2 * many + 2 * few + 1);
  const auto integers = scratch<int>(8 * few);
  const auto reals = scratch<Real<T>>(kIsReal<T> ? 0 : real_count);
  return with_workspace<T>([&](T* work, int size) {
    const auto run = [&](auto... more) {
      return status_of(gesdd<T>, job, a.rows, a.columns, a.data, a.rows, values, u.data, u.rows,
                       vh.data, vh.rows, work, size, more...);
    };
    return kIsReal<T> ? run(integers.get()) : run(reals.get(), integers.get());
  });
}

template <class T>
int least_squares(Matrix a, Matrix b, double rcond, void* values, int* rank) {
  if (!is_finite<T>(a)) {
    return kNotFinite;
  }
  const auto run = [&](T* work, int size, Real<T>* reals, int* integers) {
    const auto with = [&](auto... more) {
      return status_of(gelsd<T>, a.rows, a.columns, b.columns, a.data, a.rows, b.data, b.rows,
                       values, static_cast<Real<T>>(rcond), rank, work, size, more...);
    };
    return kIsReal<T> ? with(integers) : with(reals, integers);
  };
  T asked{};
  Real<T> reals = 0;
  int integers = 0;
  const int status = run(&asked, -1, &reals, &integers);
  return status != 0 ? status
                     : run(scratch<T>(size_in(asked)).get(), size_in(asked),
                           scratch<Real<T>>(size_in(reals)).get(), scratch<int>(integers).get());
}

template <class T>
constexpr LapackRoutines kRoutines{
    cholesky<T>, solve_triangular<T>,    lu<T>,   solve_lu<T>,
    reflect<T>,  multiply_reflectors<T>, eigh<T>, eig<T>,
    svd<T>,      least_squares<T>,
};

constexpr LapackProvider kProvider{{kRoutines<float>, kRoutines<double>,
                                    kRoutines<std::complex<float>>,
                                    kRoutines<std::complex<double>>}};

}  // namespace
}  // namespace hr::cpu::fortran

const hr::cpu::LapackProvider* headrace_lapack_provider_1() {
  hr::cpu::fortran::start_blas();
  return &hr::cpu::fortran::kProvider;
}
