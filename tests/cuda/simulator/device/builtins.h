/// What NVRTC has built in, for g++. It is read before each kernel, so it includes no library.
#pragma once

#include "hooks.h"

#define __CUDACC_RTC__ 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time, on one thread.
#define __shared__ thread_local

#define threadIdx (static_cast<const HrSimIndex&>(hr_sim_thread.thread))
#define blockIdx (static_cast<const HrSimIndex&>(hr_sim_thread.block))
#define blockDim (static_cast<const HrSimIndex&>(hr_sim_thread.threads))
#define gridDim (static_cast<const HrSimIndex&>(hr_sim_thread.blocks))
constexpr int warpSize = 32;

using size_t = unsigned long;
using ptrdiff_t = long;

extern "C" void* memcpy(void*, const void*, size_t) noexcept;
extern "C" void* memset(void*, int, size_t) noexcept;
extern "C" int printf(const char*, ...);

// clang-format off
#define HR_SIM_VECTORS(name, T) \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct alignas(16) name##4 { T x, y, z, w; };
HR_SIM_VECTORS(int, int) HR_SIM_VECTORS(uint, unsigned) HR_SIM_VECTORS(float, float)
HR_SIM_VECTORS(double, double)

#define HR_SIM_1(name) \
  extern "C" double name(double) noexcept; extern "C" float name##f(float) noexcept; \
  inline float name(float x) { return name##f(x); }
#define HR_SIM_2(name, Y, YF) \
  extern "C" double name(double, Y) noexcept; extern "C" float name##f(float, YF) noexcept; \
  inline float name(float x, YF y) { return name##f(x, y); }
HR_SIM_1(acos) HR_SIM_1(acosh) HR_SIM_1(asin) HR_SIM_1(asinh) HR_SIM_1(atan) HR_SIM_1(atanh)
HR_SIM_1(cbrt) HR_SIM_1(ceil) HR_SIM_1(cos) HR_SIM_1(cosh) HR_SIM_1(erf) HR_SIM_1(erfc)
HR_SIM_1(exp) HR_SIM_1(exp2) HR_SIM_1(expm1) HR_SIM_1(fabs) HR_SIM_1(floor) HR_SIM_1(lgamma)
HR_SIM_1(log) HR_SIM_1(log10) HR_SIM_1(log1p) HR_SIM_1(log2) HR_SIM_1(nearbyint) HR_SIM_1(rint)
HR_SIM_1(round) HR_SIM_1(sin) HR_SIM_1(sinh) HR_SIM_1(sqrt) HR_SIM_1(tan) HR_SIM_1(tanh)
HR_SIM_1(tgamma) HR_SIM_1(trunc)
HR_SIM_2(atan2, double, float) HR_SIM_2(copysign, double, float) HR_SIM_2(fmax, double, float)
HR_SIM_2(fmin, double, float) HR_SIM_2(fmod, double, float) HR_SIM_2(hypot, double, float)
HR_SIM_2(nextafter, double, float) HR_SIM_2(pow, double, float) HR_SIM_2(remainder, double, float)
HR_SIM_2(ldexp, int, int) HR_SIM_2(frexp, int*, int*)

#define HR_SIM_FLOATS(T) \
  inline bool isnan(T x) { return __builtin_isnan(x); } \
  inline bool isinf(T x) { return __builtin_isinf(x); } \
  inline bool isfinite(T x) { return __builtin_isfinite(x); } \
  inline bool signbit(T x) { return __builtin_signbit(x); } \
  inline T abs(T x) { return fabs(x); } \
  inline T rsqrt(T x) { return 1 / sqrt(x); } \
  inline T min(T a, T b) { return fmin(a, b); } \
  inline T max(T a, T b) { return fmax(a, b); }
HR_SIM_FLOATS(float) HR_SIM_FLOATS(double)
inline float rsqrtf(float x) { return rsqrt(x); }
inline float __expf(float x) { return expf(x); }
inline float __logf(float x) { return logf(x); }

#define HR_SIM_ATOMIC(name, T, result) \
  inline T name(T* at, T value) { const T old = *at; *at = result; return old; }
#define HR_SIM_CAS(T) \
  inline T atomicCAS(T* at, T expected, T value) { \
    const T old = *at; *at = old == expected ? value : old; return old; }
#define HR_SIM_INTEGERS(T) \
  inline T min(T a, T b) { return a < b ? a : b; } \
  inline T max(T a, T b) { return a < b ? b : a; }
#define HR_SIM_ATOMICS(T) HR_SIM_CAS(T) \
  HR_SIM_ATOMIC(atomicAdd, T, old + value) HR_SIM_ATOMIC(atomicExch, T, value) \
  HR_SIM_ATOMIC(atomicMin, T, min(old, value)) HR_SIM_ATOMIC(atomicMax, T, max(old, value)) \
  HR_SIM_ATOMIC(atomicAnd, T, old & value) HR_SIM_ATOMIC(atomicOr, T, old | value)
HR_SIM_INTEGERS(int) HR_SIM_INTEGERS(unsigned) HR_SIM_INTEGERS(long) HR_SIM_INTEGERS(unsigned long)
HR_SIM_INTEGERS(long long) HR_SIM_INTEGERS(unsigned long long)
HR_SIM_ATOMICS(int) HR_SIM_ATOMICS(unsigned) HR_SIM_ATOMICS(unsigned long long)
HR_SIM_CAS(unsigned short)
HR_SIM_ATOMIC(atomicAdd, float, old + value) HR_SIM_ATOMIC(atomicAdd, double, old + value)
HR_SIM_ATOMIC(atomicExch, float, value)
HR_SIM_ATOMIC(atomicMin, long long, min(old, value))
HR_SIM_ATOMIC(atomicMax, long long, max(old, value))

#define HR_SIM_BITS(name, From, To) inline To name(From x) { return __builtin_bit_cast(To, x); }
HR_SIM_BITS(__float_as_int, float, int) HR_SIM_BITS(__int_as_float, int, float)
HR_SIM_BITS(__float_as_uint, float, unsigned) HR_SIM_BITS(__uint_as_float, unsigned, float)
HR_SIM_BITS(__double_as_longlong, double, long long)
HR_SIM_BITS(__longlong_as_double, long long, double)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long>(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
template <class T> T __ldg(const T* at) { return *at; }

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __syncthreads() { hr_sim_barrier(false); }
inline int __syncthreads_count(int vote) { return hr_sim_barrier(vote != 0); }
inline int __syncthreads_or(int vote) { return hr_sim_barrier(vote != 0) != 0; }
inline int __syncthreads_and(int vote) { return hr_sim_barrier(vote == 0) == 0; }
inline void __syncwarp(unsigned mask = ~0U) { hr_sim_exchange(mask, 0); }
// clang-format on

inline unsigned __ballot_sync(unsigned mask, int vote) {
  hr_sim_exchange(mask, vote != 0);
  unsigned votes = 0;
  for (unsigned lane = 0; lane < 32; ++lane) {
    votes |= (hr_sim_thread.given[lane] & 1) << lane;
  }
  return votes & hr_sim_thread.present;
}

inline int __any_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, vote) != 0;
}

inline int __all_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, !vote) == 0;
}

/// The value of the lane at `place` in this one's group of `width`, or its own if that is outside.
template <class T>
T hr_sim_shuffle(unsigned mask, T value, int place, int width) {
  static_assert(!__is_class(T) && sizeof(T) <= 8, "only numbers can be shuffled");
  unsigned long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  hr_sim_exchange(mask, bits);
  if (place >= 0 && place < width) {
    bits = hr_sim_thread.given[hr_sim_thread.rank % 32 / width * width + place];
    __builtin_memcpy(&value, &bits, sizeof value);
  }
  return value;
}

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
  return hr_sim_shuffle(mask, value, lane & (width - 1), width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32) {
  return hr_sim_shuffle(mask, value, static_cast<int>(hr_sim_thread.rank % width - by), width);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32) {
  return hr_sim_shuffle(mask, value, static_cast<int>(hr_sim_thread.rank % width + by), width);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  return hr_sim_shuffle(mask, value, static_cast<int>(hr_sim_thread.rank % width) ^ bits, width);
}

template <class Argument>
void hr_sim_call(void (*kernel)(Argument), const void* argument) {
  kernel(*static_cast<const Argument*>(argument));
}

template <class Argument>
constexpr size_t hr_sim_size_of(void (*)(Argument)) {
  return sizeof(Argument);
}
