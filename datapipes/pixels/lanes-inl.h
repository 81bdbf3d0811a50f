/// Vectors of floats that are loaded from and stored to runs of levels or floats of any length.
/// Highway includes this once for each instruction set, and all of them give the same bits.
#if defined(HEADRACE_PIXELS_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_PIXELS_LANES
#undef HEADRACE_PIXELS_LANES
#else
#define HEADRACE_PIXELS_LANES
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace hr::pixels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 8>;
using IntTag = hn::Rebind<std::int32_t, FloatTag>;
using LevelTag = hn::Rebind<std::uint8_t, FloatTag>;
using Floats = hn::Vec<FloatTag>;

inline constexpr std::size_t kLanes = hn::MaxLanes(FloatTag());

/// The count of a whole vector, as a constant.
using Whole = std::integral_constant<std::size_t, kLanes>;

HWY_INLINE Floats all(float value) {
  return hn::Set(FloatTag(), value);
}

/// Calls `body(index, count)` for each vector of `size` elements.
template <class Body>
HWY_INLINE void for_vectors(std::size_t size, Body body) {
  std::size_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    body(i, Whole());
  }
  if (i < size) {
    body(i, size - i);
  }
}

HWY_INLINE Floats load(const float* source, Whole /*count*/ = {}) {
  return hn::LoadU(FloatTag(), source);
}

HWY_INLINE Floats load(const std::uint8_t* source, Whole /*count*/ = {}) {
  return hn::ConvertTo(FloatTag(), hn::PromoteTo(IntTag(), hn::LoadU(LevelTag(), source)));
}

template <class T>
HWY_INLINE Floats load(const T* source, std::size_t count) {
  std::array<T, kLanes> padded{};
  std::copy_n(source, count, padded.begin());
  return load(padded.data());
}

HWY_INLINE void store(Floats values, float* target, Whole /*count*/ = {}) {
  hn::StoreU(values, FloatTag(), target);
}

/// Drops the fraction of `values`, which are from 0 to under 256.
HWY_INLINE void store(Floats values, std::uint8_t* target, Whole /*count*/ = {}) {
  hn::StoreU(hn::DemoteTo(LevelTag(), hn::ConvertTo(IntTag(), values)), LevelTag(), target);
}

template <class T>
HWY_INLINE void store(Floats values, T* target, std::size_t count) {
  std::array<T, kLanes> padded{};
  store(values, padded.data());
  std::copy_n(padded.begin(), count, target);
}

/// To the range of an image of T. A float image keeps its NaNs.
template <class T>
HWY_INLINE Floats clipped(Floats values) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::IfThenZeroElse(values < all(0), hn::IfThenElse(values > all(1), all(1), values));
  } else {
    return hn::Min(hn::Max(values, all(0)), all(255));
  }
}

/// Halves go to the even neighbour. For values under 2^22.
HWY_INLINE Floats rounded(Floats values) {
  return values + all(0x1.8p23F) - all(0x1.8p23F);
}

/// a * b + c with a single rounding, as PyTorch's `add` with an `alpha` has.
HWY_INLINE Floats fused(Floats a, float b, Floats c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, all(b), c);
#else
  std::array<float, kLanes> factors{};
  std::array<float, kLanes> sums{};
  store(a, factors.data());
  store(c, sums.data());
  for (std::size_t i = 0; i < kLanes; ++i) {
    sums[i] = std::fma(factors[i], b, sums[i]);
  }
  return load(sums.data());
#endif
}

}  // namespace hr::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
