/// The part of the standard library that code for single elements may use.
///
/// Note [Code for any device]
/// The headers of this folder are compiled twice: into the CPU's loops by the C++ compiler, and
/// into a GPU's kernels by NVRTC, which has no standard library. So they include only one another,
/// allocate nothing and throw nothing, and what they need of `std` is defined here for NVRTC.
#pragma once

#ifndef __CUDACC_RTC__

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <numeric>
#include <type_traits>
#include <utility>

#else

#ifdef __CUDA_ARCH__
#define HR_FROM_C(name) ::name
#else
#define HR_FROM_C(name) __builtin_##name
#endif

namespace std {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using size_t = decltype(sizeof(0));

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;

template <bool kFirst, class A, class B>
struct conditional {
  using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool kFirst, class A, class B>
using conditional_t = typename conditional<kFirst, A, B>::type;

template <class T, class... All>
inline constexpr bool is_among_v = (is_same_v<T, All> || ...);
template <class T>
inline constexpr bool is_floating_point_v = is_among_v<T, float, double>;
template <class T>
inline constexpr bool is_signed_v =
    is_among_v<T, int8_t, int16_t, int32_t, int64_t, long long, float, double>;
template <class T>
inline constexpr bool is_unsigned_v =
    is_among_v<T, bool, uint8_t, uint16_t, uint32_t, uint64_t, unsigned long long>;
template <class T>
inline constexpr bool is_integral_v =
    is_unsigned_v<T> || (is_signed_v<T> && !is_floating_point_v<T>);

template <class To, class From>
constexpr To bit_cast(const From& value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
struct numeric_limits {
  static constexpr T max() { return static_cast<T>(~0UL >> (64 - 8 * sizeof(T) + is_signed_v<T>)); }
  static constexpr T min() { return is_signed_v<T> ? static_cast<T>(-max() - 1) : T(); }
  static constexpr T lowest() { return min(); }
};

template <>
struct numeric_limits<float> {
  static constexpr float max() { return 0x1.fffffep127F; }
  static constexpr float min() { return 0x1p-126F; }
  static constexpr float lowest() { return -max(); }
  static constexpr float epsilon() { return 0x1p-23F; }
  static constexpr float infinity() { return bit_cast<float>(0x7f800000U); }
  static constexpr float quiet_NaN() { return bit_cast<float>(0x7fc00000U); }
};

template <>
struct numeric_limits<double> {
  static constexpr double max() { return 0x1.fffffffffffffp1023; }
  static constexpr double min() { return 0x1p-1022; }
  static constexpr double lowest() { return -max(); }
  static constexpr double epsilon() { return 0x1p-52; }
  static constexpr double infinity() { return bit_cast<double>(0x7ffUL << 52); }
  static constexpr double quiet_NaN() { return bit_cast<double>(0xfffUL << 51); }
};

namespace numbers {

template <class T>
inline constexpr T pi_v = static_cast<T>(3.141592653589793238);
template <class T>
inline constexpr T ln2_v = static_cast<T>(0.693147180559945309);
template <class T>
inline constexpr T log2e_v = static_cast<T>(1.442695040888963407);
inline constexpr double pi = pi_v<double>;
inline constexpr double ln2 = ln2_v<double>;
inline constexpr double ln10 = 2.302585092994045684;
inline constexpr double sqrt2 = 1.414213562373095049;
inline constexpr double inv_sqrtpi = 0.564189583547756287;

}  // namespace numbers

template <class T, size_t kSize>
struct array {
  constexpr T& operator[](size_t i) { return items[i]; }
  constexpr const T& operator[](size_t i) const { return items[i]; }
  constexpr const T* begin() const { return items; }
  constexpr const T* end() const { return items + kSize; }
  constexpr size_t size() const { return kSize; }

  T items[kSize];
};

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
constexpr T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}

template <class T>
constexpr void swap(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}

template <class T>
constexpr T gcd(T a, T b) {
  while (b != 0) {
    a %= b;
    swap(a, b);
  }
  return a;
}

// clang-format off
#define HR_OF_ONE(name) \
  inline float name(float x) { return HR_FROM_C(name##f)(x); } \
  inline double name(double x) { return HR_FROM_C(name)(x); }
#define HR_OF_TWO(name) \
  inline float name(float a, float b) { return HR_FROM_C(name##f)(a, b); } \
  inline double name(double a, double b) { return HR_FROM_C(name)(a, b); }
HR_OF_ONE(fabs) HR_OF_ONE(floor) HR_OF_ONE(ceil) HR_OF_ONE(trunc) HR_OF_ONE(round) HR_OF_ONE(rint)
HR_OF_ONE(sqrt) HR_OF_ONE(exp) HR_OF_ONE(exp2) HR_OF_ONE(expm1)
HR_OF_ONE(log) HR_OF_ONE(log2) HR_OF_ONE(log10) HR_OF_ONE(log1p)
HR_OF_ONE(sin) HR_OF_ONE(cos) HR_OF_ONE(tan) HR_OF_ONE(asin) HR_OF_ONE(acos) HR_OF_ONE(atan)
HR_OF_ONE(sinh) HR_OF_ONE(cosh) HR_OF_ONE(tanh) HR_OF_ONE(asinh) HR_OF_ONE(acosh) HR_OF_ONE(atanh)
HR_OF_ONE(erf) HR_OF_ONE(erfc) HR_OF_ONE(lgamma) HR_OF_ONE(tgamma)
HR_OF_TWO(pow) HR_OF_TWO(fmod) HR_OF_TWO(hypot) HR_OF_TWO(atan2)
HR_OF_TWO(copysign) HR_OF_TWO(nextafter)
#undef HR_OF_ONE
#undef HR_OF_TWO
inline float fma(float a, float b, float c) { return HR_FROM_C(fmaf)(a, b, c); }
inline double fma(double a, double b, double c) { return HR_FROM_C(fma)(a, b, c); }
inline float frexp(float x, int* exponent) { return HR_FROM_C(frexpf)(x, exponent); }
inline double frexp(double x, int* exponent) { return HR_FROM_C(frexp)(x, exponent); }
inline int ilogb(float x) { return HR_FROM_C(ilogbf)(x); }
inline int ilogb(double x) { return HR_FROM_C(ilogb)(x); }
inline float abs(float x) { return fabs(x); }
inline double abs(double x) { return fabs(x); }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long abs(long x) { return x < 0 ? -x : x; }
// clang-format on

template <class T>
bool isnan(T x) {
  return x != x;
}

template <class T>
bool isinf(T x) {
  return fabs(x) == numeric_limits<T>::infinity();
}

template <class T>
bool isfinite(T x) {
  return fabs(x) < numeric_limits<T>::infinity();
}

}  // namespace std

#include "tensor_engine/elements/standard_complex.h"

#endif
