/// KissFFT on vectors of doubles. Only fourier.cpp includes it.
#pragma once

// KissFFT's own includes come first, since its header is read inside a namespace.
#include <cmath>
#include <complex>
#include <utility>
#include <vector>

// How a wide vector is passed depends on the SIMD level, so whatever takes or gives one is inlined.
// With a sanitizer g++ takes minutes over that, so it gets the same code on two lanes.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HR_WIDE_LANES
#define HR_LANEWISE [[gnu::always_inline]]
#pragma GCC diagnostic ignored "-Wpsabi"
#else
#define HR_LANEWISE
#endif

namespace hr::lanes {

template <int kWidth>
struct VectorOf {
  using Type [[gnu::vector_size(kWidth * sizeof(double))]] = double;
};

template <>
struct VectorOf<1> {
  using Type = double;
};

template <int kWidth>
struct alignas(kWidth * sizeof(double)) Real {
  using Vector = typename VectorOf<kWidth>::Type;

  Real() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): KissFFT mixes numbers with its scalars.
  HR_LANEWISE Real(double each) : all(each - Vector{}) {}

  HR_LANEWISE static Real of(const Vector& vector) {
    Real real;
    real.all = vector;
    return real;
  }

  HR_LANEWISE double operator[]([[maybe_unused]] int lane) const {
    if constexpr (kWidth == 1) {
      return all;
    } else {
      return all[lane];
    }
  }

  HR_LANEWISE Real operator-() const { return of(-all); }
  HR_LANEWISE friend Real operator+(const Real& a, const Real& b) { return of(a.all + b.all); }
  HR_LANEWISE friend Real operator-(const Real& a, const Real& b) { return of(a.all - b.all); }
  HR_LANEWISE friend Real operator*(const Real& a, const Real& b) { return of(a.all * b.all); }

  Vector all;
};

/// What KissFFT needs of std::complex. A product makes no search for infinities.
template <class R>
struct Complex {
  Complex() = default;
  HR_LANEWISE Complex(const R& real, const R& imag) : re(real), im(imag) {}
  HR_LANEWISE explicit Complex(std::complex<double> each) : re(each.real()), im(each.imag()) {}

  HR_LANEWISE const R& real() const { return re; }
  HR_LANEWISE const R& imag() const { return im; }
  HR_LANEWISE Complex conj() const { return {re, -im}; }

  HR_LANEWISE Complex operator+(const Complex& z) const { return {re + z.re, im + z.im}; }
  HR_LANEWISE Complex operator-(const Complex& z) const { return {re - z.re, im - z.im}; }
  HR_LANEWISE Complex operator*(const R& factor) const { return {re * factor, im * factor}; }
  HR_LANEWISE Complex operator*(const Complex& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  HR_LANEWISE void operator+=(const Complex& z) { *this = *this + z; }
  HR_LANEWISE void operator*=(const R& factor) { *this = *this * factor; }

  R re;
  R im;
};

namespace kiss {

/// KissFFT finds these before the standard's, which take only floating types. It calls the two
/// functions for its twiddles, which are the same in each lane.
namespace std {

using ::std::conj;
using ::std::size_t;
using ::std::swap;
using ::std::vector;

template <class R>
using complex = Complex<R>;

template <class R>
double acos(const R& x) {
  return ::std::acos(x[0]);
}

template <class R>
Complex<R> exp(const Complex<R>& z) {
  return Complex<R>(::std::exp(::std::complex(z.re[0], z.im[0])));
}

}  // namespace std

#include <kissfft/kissfft.hh>

#ifdef HR_WIDE_LANES
// It calls itself, so it cannot get its instructions by being inlined.
template __attribute__((flatten, target("avx2"))) void kissfft<Real<4>>::transform(
    const cpx_t*, cpx_t*, std::size_t, std::size_t, std::size_t) const;
template __attribute__((flatten, target("avx512f"))) void kissfft<Real<8>>::transform(
    const cpx_t*, cpx_t*, std::size_t, std::size_t, std::size_t) const;
#endif

}  // namespace kiss
}  // namespace hr::lanes
