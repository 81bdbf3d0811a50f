/// The types of elements, and the conversions between them. See Note [Code for any device].
#pragma once

#include "tensor_engine/elements/standard.h"

#ifndef __CUDACC_RTC__
#include "tensor_engine/core/half.h"
#else
namespace hr {

/// Those of core/half.h, converted by the processor.
struct Float16 {
  Float16() = default;
#ifdef __CUDA_ARCH__
  explicit Float16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#else
  explicit Float16(float value) : bits(std::bit_cast<std::uint16_t>(_Float16(value))) {}
  operator float() const { return std::bit_cast<_Float16>(bits); }
#endif

  std::uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto word = std::bit_cast<std::uint32_t>(value);
    bits = std::isnan(value) ? 0x7fffU : (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
#endif
  }
  operator float() const { return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16); }

  std::uint16_t bits;
};

}  // namespace hr
#endif

namespace hr::element {

#ifdef __CUDACC_RTC__
inline constexpr bool kOnGpu = true;
#else
inline constexpr bool kOnGpu = false;
#endif

template <class T>
inline constexpr bool kIsComplex =
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// What arithmetic is done in.
template <class T>
using ComputeType = std::conditional_t<kIsHalf<T>, float, T>;

/// T, or the type of its parts.
template <class T>
using Real = std::conditional_t<std::is_same_v<T, std::complex<float>>, float,
                                std::conditional_t<kIsComplex<T>, double, T>>;

/// Foreign memory, or a view of another dtype, may hold any byte where a bool is due.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// An unsigned type that is not promoted to int.
template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
inline constexpr T kNaN = std::numeric_limits<T>::quiet_NaN();
template <class T>
inline constexpr T kInfinity = std::numeric_limits<T>::infinity();

/// PyTorch's conversion, defined for every value. An imaginary part is dropped and integers wrap.
/// A float that is NaN or past int32 (int64, for the wider types) counts as that type's lowest.
template <class To, class From>
To cast(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return cast<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (kIsComplex<From> && !kIsComplex<To>) {
    return cast<To>(value.real());
  } else if constexpr (kIsComplex<To> && !kIsComplex<From>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr bool kNarrow = sizeof(To) < 4 || std::is_same_v<To, std::int32_t>;
    constexpr auto kEnd = static_cast<From>(kNarrow ? 0x1p31 : 0x1p63);
    if (std::is_same_v<To, std::uint64_t> && value >= kEnd && value < 2 * kEnd) {
      return static_cast<To>(value);
    }
    const From raised = value > -kEnd ? value : -kEnd;
    using Whole = std::conditional_t<kNarrow, std::int32_t, std::int64_t>;
    return static_cast<To>(static_cast<Whole>(raised < kEnd ? raised : -kEnd));
  } else {
    return static_cast<To>(value);
  }
}

/// The upper half of a product.
inline std::uint32_t high_product(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
}

inline std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<std::uint64_t>(__uint128_t{a} * b >> 64);
#endif
}

}  // namespace hr::element
