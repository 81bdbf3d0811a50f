/// Calling LAPACK and BLAS, for which Debian's liblapack-dev has no header.
#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <limits>
#include <memory>
#include <type_traits>

#include "tensor_engine/cpu/linalg/lapack_abi.h"

namespace hr::cpu::fortran {

template <class T>
using Real = decltype(std::real(T()));
template <class T>
inline constexpr bool kIsReal = std::is_same_v<T, Real<T>>;

template <class T>
T* column(LapackMatrix a, int j) {
  return static_cast<T*>(a.data) + std::ptrdiff_t{j} * a.rows;
}

using Routine = void (*)();

// Declares a routine in its four types, and names the one for T `REAL<T>`.
#define HEADRACE_ROUTINE(REAL, COMPLEX)                                                    \
  extern "C" void s##REAL##_(), d##REAL##_(), c##COMPLEX##_(), z##COMPLEX##_();            \
  template <class T>                                                                       \
  inline constexpr Routine REAL = std::is_same_v<T, float>                 ? s##REAL##_    \
                                  : std::is_same_v<T, double>              ? d##REAL##_    \
                                  : std::is_same_v<T, std::complex<float>> ? c##COMPLEX##_ \
                                                                           : z##COMPLEX##_

HEADRACE_ROUTINE(geev, geev);
HEADRACE_ROUTINE(gelsd, gelsd);
HEADRACE_ROUTINE(geqrf, geqrf);
HEADRACE_ROUTINE(gesdd, gesdd);
HEADRACE_ROUTINE(getf2, getf2);
HEADRACE_ROUTINE(getrf, getrf);
HEADRACE_ROUTINE(laswp, laswp);
HEADRACE_ROUTINE(orgqr, ungqr);
HEADRACE_ROUTINE(potf2, potf2);
HEADRACE_ROUTINE(syevd, heevd);
HEADRACE_ROUTINE(syrk, herk);
HEADRACE_ROUTINE(trsm, trsm);
HEADRACE_ROUTINE(trsv, trsv);
#undef HEADRACE_ROUTINE

template <class A>
const void* address(const A& argument) {
  if constexpr (std::is_pointer_v<A>) {
    return argument;
  } else {
    return &argument;
  }
}

/// Fortran takes everything by address, and after that the length of each string. Here those are
/// single letters, and four at most.
template <class... A>
void call(Routine routine, const A&... arguments) {
  using Length = std::size_t;
  reinterpret_cast<void (*)(decltype(address(arguments))..., Length, Length, Length, Length)>(
      routine)(address(arguments)..., 1, 1, 1, 1);
}

/// The same for a routine whose last argument is `info`, which is returned.
template <class... A>
int status_of(Routine routine, const A&... arguments) {
  int info = 0;
  call(routine, arguments..., &info);
  return info;
}

template <class T>
std::unique_ptr<T[]> scratch(std::size_t count) {
  return std::make_unique_for_overwrite<T[]>(std::max<std::size_t>(count, 1));
}

/// The size that a routine asks for. It comes as a float, which may have been rounded down.
template <class T>
int size_in(T asked) {
  const double size = std::real(asked) * (1.0 + std::numeric_limits<Real<T>>::epsilon());
  return static_cast<int>(std::clamp<double>(size, 1, std::numeric_limits<int>::max()));
}

/// Calls `run(work, size)` to ask for the size, and again to do the work.
template <class T, class Run>
int with_workspace(const Run& run) {
  T asked{};
  const int status = run(&asked, -1);
  return status != 0 ? status : run(scratch<T>(size_in(asked)).get(), size_in(asked));
}

/// Makes BLIS ready. Any thread may call it, at any time.
void start_blas();

}  // namespace hr::cpu::fortran
