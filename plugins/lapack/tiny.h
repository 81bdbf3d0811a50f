/// Plain loops for matrices so small that calling BLAS would take longer than the arithmetic.
/// Their arguments and results are those of LapackRoutines.
#pragma once

#include <cmath>
#include <utility>

#include "plugins/lapack/fortran.h"

namespace hr::cpu::fortran {

template <class T>
T conjugate(T x) {
  if constexpr (kIsReal<T>) {
    return x;
  } else {
    return std::conj(x);
  }
}

template <class T>
int tiny_cholesky(LapackMatrix a) {
  for (int j = 0; j < a.rows; ++j) {
    T* const current = column<T>(a, j);
    for (int k = 0; k < j; ++k) {
      const T* const earlier = column<T>(a, k);
      const T factor = conjugate(earlier[j]);
      for (int i = j; i < a.rows; ++i) {
        current[i] -= earlier[i] * factor;
      }
    }
    if (!(std::real(current[j]) > 0)) {
      return j + 1;
    }
    const Real<T> root = std::sqrt(std::real(current[j]));
    current[j] = root;
    for (int i = j + 1; i < a.rows; ++i) {
      current[i] /= root;
    }
  }
  return 0;
}

/// The index from `first` to `end` of a NaN, or else of the first of the largest elements.
template <class T>
int pivot_in(const T* x, int first, int end) {
  int found = first;
  Real<T> largest = 0;
  for (int i = first; i < end; ++i) {
    const Real<T> size = std::abs(std::real(x[i])) + std::abs(std::imag(x[i]));
    if (std::isnan(size)) {
      return i;
    }
    found = size > largest ? i : found;
    largest = std::max(largest, size);
  }
  return found;
}

template <class T>
int tiny_lu(LapackMatrix a, int* pivots) {
  int status = 0;
  for (int j = 0; j < std::min(a.rows, a.columns); ++j) {
    T* const current = column<T>(a, j);
    const int row = pivot_in(current, j, a.rows);
    pivots[j] = row + 1;
    for (int k = 0; k < a.columns; ++k) {
      std::swap(column<T>(a, k)[j], column<T>(a, k)[row]);
    }
    if (const T pivot = current[j]; pivot != T()) {
      for (int i = j + 1; i < a.rows; ++i) {
        current[i] /= pivot;
      }
    } else if (status == 0) {
      status = j + 1;
    }
    for (int k = j + 1; k < a.columns; ++k) {
      T* const later = column<T>(a, k);
      const T factor = later[j];
      for (int i = j + 1; i < a.rows; ++i) {
        later[i] -= current[i] * factor;
      }
    }
  }
  return status;
}

template <class T>
void tiny_solve_triangular(LapackMatrix a, Triangle triangle, LapackMatrix b) {
  const int n = a.rows;
  const bool plain = triangle.use == Triangle::Use::plain;
  const bool upwards = triangle.upper == plain;
  const auto at = [&](int i, int j) {
    const T x = plain ? column<T>(a, j)[i] : column<T>(a, i)[j];
    return triangle.use == Triangle::Use::adjoint ? conjugate(x) : x;
  };
  // The columns are innermost, since their steps do not wait for each other.
  constexpr int kAtOnce = 64;
  for (int done = 0; done < b.columns; done += std::min(kAtOnce, b.columns - done)) {
    T* const begin = column<T>(b, done);
    T* const end = begin + std::ptrdiff_t{std::min(kAtOnce, b.columns - done)} * n;
    for (int step = 0; step < n; ++step) {
      const int j = upwards ? n - 1 - step : step;
      const T divisor = at(j, j);
      for (T* x = begin; x != end && !triangle.unit_diagonal; x += n) {
        x[j] /= divisor;
      }
      for (int i = upwards ? 0 : j + 1; i < (upwards ? j : n); ++i) {
        const T factor = at(i, j);
        for (T* x = begin; x != end; x += n) {
          x[i] -= factor * x[j];
        }
      }
    }
  }
}

}  // namespace hr::cpu::fortran
