/// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr {

/// What the sizes of a stored array may multiply to, zeros aside, for a Tensor to take its shape.
inline constexpr std::int64_t kMostArrayBytes = std::int64_t{1} << 58;

/// An array's elements, or one field of a structured array's.
struct NpyField {
  /// "" in a plain array, and "outer.inner" in a nested structure.
  std::string name = {};
  /// As the header has it: "<f4".
  std::string type = {};
  /// NumPy's letter: 'f', or 'U' for text.
  char kind = 0;
  /// Absent unless it is a number or a bool that a tensor can hold.
  std::optional<DType> dtype = {};
  bool big_endian = false;
  /// The bytes of one element.
  std::uint64_t width = 0;
  /// Of a field that is an array itself.
  Dims shape = {};
  std::uint64_t offset = 0;
};

/// The product of `shape` and `item_bytes` does not overflow.
struct NpyHeader {
  Dims shape;
  bool fortran = false;
  bool structured = false;
  std::vector<NpyField> fields;
  std::uint64_t item_bytes = 0;
  std::uint64_t data_offset = 0;
};

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Where the data starts, by a file's first 12 bytes.
std::uint64_t npy_data_offset(std::string_view head, const std::string& subject);

/// From the start of a file of `file_size` bytes. Throws a DataError that names `subject` if the
/// header is damaged, the file is too short for its array, or that holds objects.
NpyHeader parse_npy_header(std::string_view head, std::uint64_t file_size,
                           const std::string& subject);

/// Puts stored elements into this machine's byte order, and makes bools 0 or 1.
void make_native(std::span<std::byte> elements, DType dtype, bool big_endian);

/// An array of numbers or bools, in either byte order and C or Fortran order. Throws a DataError
/// that names `subject` for anything else; an array of objects is never unpickled.
Tensor decode_npy(std::string_view bytes, const std::string& subject);

}  // namespace hr
