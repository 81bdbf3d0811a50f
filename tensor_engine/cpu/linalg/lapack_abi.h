/// What the LAPACK plugin offers: serial routines that any number of threads may call at once.
#pragma once

namespace hr::cpu {

/// In column-major order, without gaps, and not empty.
struct LapackMatrix {
  void* data;
  int rows;
  int columns;
};

/// Which half of a square matrix is read, and what is done to that before it is used.
struct Triangle {
  enum class Use : char { plain = 'N', transposed = 'T', adjoint = 'C' };

  bool upper = false;
  bool unit_diagonal = false;
  Use use = Use::plain;
};

/// The status of an iteration that was not started, since it might never end.
inline constexpr int kNotFinite = -1000;

/// Each overwrites `a`, or `b` if that is its only result. The number that it returns is LAPACK's
/// `info`, or kNotFinite. It may throw std::bad_alloc.
struct LapackRoutines {
  /// Of the lower half. The upper one becomes zero.
  int (*cholesky)(LapackMatrix a);
  void (*solve_triangular)(LapackMatrix a, Triangle triangle, LapackMatrix b);
  int (*lu)(LapackMatrix a, int* pivots);
  void (*solve_lu)(LapackMatrix lu, const int* pivots, bool adjoint, LapackMatrix b);

  /// geqrf, and the product of the first `count` reflectors that it left in `a`.
  int (*reflect)(LapackMatrix a, void* tau);
  int (*multiply_reflectors)(LapackMatrix a, int count, const void* tau);

  /// The values are real. With `vectors`, `a` becomes them.
  int (*eigh)(LapackMatrix a, bool upper, bool vectors, void* values);

  /// Both results are complex, and `vectors` may be null.
  int (*eig)(LapackMatrix a, void* values, void* vectors);

  /// The shapes of `u` and `vh` say whether they are full. Their data may both be null.
  int (*svd)(LapackMatrix a, void* values, LapackMatrix u, LapackMatrix vh);

  /// `b` has as many rows as the longer side of `a`.
  int (*least_squares)(LapackMatrix a, LapackMatrix b, double rcond, void* values, int* rank);
};

struct LapackProvider {
  /// For float32, float64, complex64 and complex128.
  LapackRoutines routines[4];
};

}  // namespace hr::cpu

/// The number changes with the structs above.
extern "C" __attribute__((visibility("default"))) const hr::cpu::LapackProvider*
headrace_lapack_provider_1();
