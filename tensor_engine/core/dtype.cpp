#include "tensor_engine/core/dtype.h"

#include <array>

namespace hr {
namespace {

struct Traits {
  std::string_view name;
  DTypeKind kind;
  std::size_t size;
};

constexpr std::array<Traits, kDTypeCount> kTraits = {{
    {"bool", DTypeKind::boolean, 1},
    {"uint8", DTypeKind::unsigned_integer, 1},
    {"int8", DTypeKind::signed_integer, 1},
    {"int16", DTypeKind::signed_integer, 2},
    {"int32", DTypeKind::signed_integer, 4},
    {"int64", DTypeKind::signed_integer, 8},
    {"float16", DTypeKind::floating, 2},
    {"bfloat16", DTypeKind::brain_floating, 2},
    {"float32", DTypeKind::floating, 4},
    {"float64", DTypeKind::floating, 8},
    {"complex64", DTypeKind::complex, 8},
    {"complex128", DTypeKind::complex, 16},
    {"uint16", DTypeKind::unsigned_integer, 2},
    {"uint32", DTypeKind::unsigned_integer, 4},
    {"uint64", DTypeKind::unsigned_integer, 8},
}};

const Traits& traits(DType dtype) {
  return kTraits[static_cast<std::size_t>(dtype)];
}

}  // namespace

std::size_t item_size(DType dtype) {
  return traits(dtype).size;
}

DTypeKind kind_of(DType dtype) {
  return traits(dtype).kind;
}

std::string_view name_of(DType dtype) {
  return traits(dtype).name;
}

std::optional<DType> find_dtype(DTypeKind kind, std::size_t size) {
  for (std::size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].kind == kind && kTraits[i].size == size) {
      return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

}  // namespace hr
