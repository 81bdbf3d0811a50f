/// From a dtype to its C++ type. elements/types.h converts between those types.
#pragma once

#include <bit>
#include <complex>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "tensor_engine/core/dtype.h"
#include "tensor_engine/core/half.h"

namespace hr {

// clang-format off
template <> inline constexpr DType kDTypeOf<Float16> = DType::float16;
template <> inline constexpr DType kDTypeOf<BFloat16> = DType::bfloat16;
template <> inline constexpr DType kDTypeOf<std::complex<float>> = DType::complex64;
template <> inline constexpr DType kDTypeOf<std::complex<double>> = DType::complex128;
// clang-format on

namespace cpu {

template <DType kDType>
using TypeOf = std::tuple_element_t<
    static_cast<std::size_t>(kDType),
    std::tuple<bool, std::uint8_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t, Float16,
               BFloat16, float, double, std::complex<float>, std::complex<double>, std::uint16_t,
               std::uint32_t, std::uint64_t>>;

/// What arithmetic is done in: float32 for the 16-bit floats, and else the dtype itself.
constexpr DType compute_dtype(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16 ? DType::float32 : dtype;
}

/// A set of dtypes, one bit each.
using DTypes = std::uint32_t;

template <class... D>
constexpr DTypes set_of(D... dtypes) {
  return ((DTypes{1} << static_cast<int>(dtypes)) | ...);
}

inline constexpr DTypes kBool = set_of(DType::boolean);
inline constexpr DTypes kIntegers =
    set_of(DType::uint8, DType::int8, DType::int16, DType::int32, DType::int64);
inline constexpr DTypes kHalves = set_of(DType::float16, DType::bfloat16);
inline constexpr DTypes kFloats = set_of(DType::float32, DType::float64);
inline constexpr DTypes kComplexes = set_of(DType::complex64, DType::complex128);
inline constexpr DTypes kWideUnsigned = set_of(DType::uint16, DType::uint32, DType::uint64);
inline constexpr DTypes kEveryDType = (DTypes{1} << kDTypeCount) - 1;

/// Throws Error: "NAME does not support DTYPE".
[[noreturn]] void refuse_dtype(std::string_view name, DType dtype);

/// Returns `body(T{})` for the type T of `dtype`, or refuses one that is not in `kSet`:
///
///   switch_dtype<kIntegers | kFloats>("sort", dtype, [&]<class T>(T) { sort_rows<T>(rows); });
template <DTypes kSet, class Body>
decltype(auto) switch_dtype(std::string_view name, DType dtype, Body&& body) {
  constexpr auto kFirst = static_cast<DType>(std::countr_zero(kSet));
  if constexpr (kSet == set_of(kFirst)) {
    if (dtype != kFirst) {
      refuse_dtype(name, dtype);
    }
  } else if (dtype != kFirst) {
    return switch_dtype<(kSet & ~set_of(kFirst))>(name, dtype, body);
  }
  return body(TypeOf<kFirst>{});
}

}  // namespace cpu
}  // namespace hr
