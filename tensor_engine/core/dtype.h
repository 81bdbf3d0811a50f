/// The element types of a tensor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace hr {

/// The numbers are part of the wire form: add new ones at the end.
enum class DType : std::uint8_t {
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  uint16,
  uint32,
  uint64,
};

inline constexpr int kDTypeCount = 15;

/// The letters are NumPy's, but for bfloat16, which NumPy lacks.
enum class DTypeKind : char {
  boolean = 'b',
  unsigned_integer = 'u',
  signed_integer = 'i',
  floating = 'f',
  brain_floating = 'B',
  complex = 'c',
};

std::size_t item_size(DType dtype);
DTypeKind kind_of(DType dtype);

/// PyTorch's name: "bool", "float32".
std::string_view name_of(DType dtype);

std::optional<DType> find_dtype(DTypeKind kind, std::size_t size);

/// `kDTypeOf<float>` is DType::float32. 16-bit floats and complex numbers go through `raw_data`.
template <class T>
inline constexpr DType kDTypeOf = T::is_not_an_element_type;
// clang-format off
template <> inline constexpr DType kDTypeOf<bool> = DType::boolean;
template <> inline constexpr DType kDTypeOf<std::uint8_t> = DType::uint8;
template <> inline constexpr DType kDTypeOf<std::uint16_t> = DType::uint16;
template <> inline constexpr DType kDTypeOf<std::uint32_t> = DType::uint32;
template <> inline constexpr DType kDTypeOf<std::uint64_t> = DType::uint64;
template <> inline constexpr DType kDTypeOf<std::int8_t> = DType::int8;
template <> inline constexpr DType kDTypeOf<std::int16_t> = DType::int16;
template <> inline constexpr DType kDTypeOf<std::int32_t> = DType::int32;
template <> inline constexpr DType kDTypeOf<std::int64_t> = DType::int64;
template <> inline constexpr DType kDTypeOf<float> = DType::float32;
template <> inline constexpr DType kDTypeOf<double> = DType::float64;
// clang-format on

}  // namespace hr
