#include "datapipes/pixels/convert.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "datapipes/pixels/levels.h"
#include "tensor_engine/core/half.h"

namespace hr::pixels {
namespace {

/// Elements pass through a buffer of this many doubles or 64-bit integers.
constexpr std::size_t kChunk = 512;

/// Calls `use` with a value of the integer type `dtype`. A bool is read and written as a byte.
template <class Use>
void with_integer(DType dtype, Use use) {
  switch (dtype) {
    case DType::int8:
      return use(std::int8_t{});
    case DType::int16:
      return use(std::int16_t{});
    case DType::int32:
      return use(std::int32_t{});
    case DType::int64:
      return use(std::int64_t{});
    case DType::uint16:
      return use(std::uint16_t{});
    case DType::uint32:
      return use(std::uint32_t{});
    case DType::uint64:
      return use(std::uint64_t{});
    default:
      return use(std::uint8_t{});
  }
}

/// Goes through memcpy, since another library's tensor need not be aligned.
template <class From, class To, class Convert>
void convert_each(const void* source, std::size_t count, void* target, Convert convert) {
  for (std::size_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, static_cast<const std::byte*>(source) + i * sizeof(From), sizeof(From));
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number
    const auto result = static_cast<To>(convert(value));
    std::memcpy(static_cast<std::byte*>(target) + i * sizeof(To), &result, sizeof(To));
  }
}

constexpr auto kSame = [](auto value) { return value; };
constexpr auto kFloat = [](float value) { return value; };

template <class Integer>
Integer saturated(double value) {
  using Range = std::numeric_limits<Integer>;
  if (value >= static_cast<double>(Range::max())) {
    return Range::max();
  }
  return std::isnan(value)
             ? Integer{0}
             : static_cast<Integer>(std::max(value, static_cast<double>(Range::min())));
}

template <class Wide>
void widen(const std::byte* source, DType from, std::size_t count, Wide* target) {
  if (!is_float(from)) {
    with_integer(from, [&](auto integer) {
      convert_each<decltype(integer), Wide>(source, count, target, kSame);
    });
  } else if constexpr (std::is_floating_point_v<Wide>) {
    if (from == DType::float16) {
      convert_each<Float16, Wide>(source, count, target, kFloat);
    } else if (from == DType::bfloat16) {
      convert_each<BFloat16, Wide>(source, count, target, kFloat);
    } else if (from == DType::float32) {
      convert_each<float, Wide>(source, count, target, kSame);
    } else {
      convert_each<double, Wide>(source, count, target, kSame);
    }
  }
}

void narrow(const double* source, std::size_t count, DType to, std::byte* target) {
  if (to == DType::float64) {
    std::memcpy(target, source, count * sizeof(double));
  } else if (to == DType::float32) {
    convert_each<double, float>(source, count, target, kSame);
  } else if (is_float(to)) {
    std::array<float, kChunk> singles{};
    convert_each<double, float>(source, count, singles.data(), kSame);
    write_halves(singles.data(), count, to, target);
  } else if (to == DType::boolean) {
    convert_each<double, bool>(source, count, target, [](double value) { return value != 0; });
  } else {
    with_integer(to, [&](auto integer) {
      using Integer = decltype(integer);
      convert_each<double, Integer>(source, count, target, saturated<Integer>);
    });
  }
}

/// Multiplies as PyTorch does a tensor of the float type `dtype` by a number.
void multiply_as(DType dtype, double* values, std::size_t count, double factor) {
  alignas(double) std::array<std::byte, kChunk * sizeof(double)> stored{};
  const auto round = [&] {
    narrow(values, count, dtype, stored.data());
    widen(stored.data(), dtype, count, values);
  };
  factor = dtype == DType::float64 ? factor : static_cast<float>(factor);
  round();
  std::transform(values, values + count, values, [=](double value) { return value * factor; });
  round();
}

/// Whether torchvision knows images of this integer type. To it, the others end at 1.
bool has_range(DType dtype) {
  return dtype != DType::boolean && dtype != DType::uint32 && dtype != DType::uint64;
}

/// How many bits the brightest value of an integer type has.
int value_bits(DType dtype) {
  if (!has_range(dtype)) {
    return 1;
  }
  const bool is_signed = kind_of(dtype) == DTypeKind::signed_integer;
  return static_cast<int>(8 * item_size(dtype)) - (is_signed ? 1 : 0);
}

void convert_integers(const std::byte* source, DType from, std::size_t count, DType to,
                      std::byte* target, bool scale) {
  std::array<std::int64_t, kChunk> values{};
  widen(source, from, count, values.data());
  const int shift = scale ? value_bits(to) - value_bits(from) : 0;
  with_integer(to, [&](auto integer) {
    convert_each<std::int64_t, decltype(integer)>(values.data(), count, target, [=](auto value) {
      return shift < 0 ? value >> -shift : value << shift;
    });
  });
}

/// Cuts `value` to a float's digits, of which the last is set if anything was lost. Rounding that
/// to fewer digits gives what rounding `value` itself would.
double rounded_to_odd(double value) {
  constexpr std::uint64_t kLast = std::uint64_t{1} << 29;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return bits % kLast == 0 ? value : std::bit_cast<double>((bits - bits % kLast) | kLast);
}

void convert_reals(const std::byte* source, DType from, std::size_t count, DType to,
                   std::byte* target, bool scale) {
  std::array<double, kChunk> values{};
  widen(source, from, count, values.data());
  if (scale && is_float(from)) {
    // Just under the number of levels, so that each has an equal share of [0, 1].
    multiply_as(from, values.data(), count, std::ldexp(1.0, value_bits(to)) - 1e-3);
  } else if (scale) {
    multiply_as(to, values.data(), count, 1 / (std::ldexp(1.0, value_bits(from)) - 1));
  } else if (from == DType::float64 && is_float(to) && item_size(to) == 2) {
    std::transform(values.data(), values.data() + count, values.data(), rounded_to_odd);
  }
  narrow(values.data(), count, to, target);
}

void convert(const std::byte* source, DType from, std::size_t count, DType to, std::byte* target,
             bool scale) {
  const bool to_half = to == DType::float16 || to == DType::bfloat16;
  if (from == DType::uint8 && (to_half || to == DType::float32)) {
    write_levels(reinterpret_cast<const std::uint8_t*>(source), count,
                 {.factor = scale ? 1.0F / 255 : 1}, to, target);
  } else if (from == DType::float32 && to_half) {
    write_halves(reinterpret_cast<const float*>(source), count, to, target);
  } else if (is_float(from) && to == DType::float32) {
    widen(source, from, count, reinterpret_cast<float*>(target));
  } else {
    const bool whole = !is_float(from) && !is_float(to) && to != DType::boolean;
    const auto convert_chunk = whole ? convert_integers : convert_reals;
    for (std::size_t done = 0; done < count; done += kChunk) {
      convert_chunk(source + done * item_size(from), from, std::min(kChunk, count - done), to,
                    target + done * item_size(to), scale);
    }
  }
}

void check_scalable(DType from, DType to) {
  if (!is_float(from) && !is_float(to) && !(has_range(from) && has_range(to))) {
    throw TypeError(fmt::format("ToDtype cannot scale {} to {}: {} has no range as an image",
                                name_of(from), name_of(to), name_of(has_range(from) ? to : from)));
  }
  if (is_float(from) && from != DType::bfloat16 &&
      (to == DType::int64 || (to == DType::int32 && from != DType::float64))) {
    throw TypeError(fmt::format("ToDtype cannot scale {0} to {1}: {0} is too coarse", name_of(from),
                                name_of(to)));
  }
}

}  // namespace

bool is_float(DType dtype) {
  return kind_of(dtype) == DTypeKind::floating || dtype == DType::bfloat16;
}

void cast_elements(const std::byte* source, DType from, std::size_t count, DType to,
                   std::byte* target) {
  convert(source, from, count, to, target, false);
}

Tensor to_dtype(const Tensor& tensor, DType dtype, bool scale) {
  const DType from = tensor.dtype();
  if (from == dtype) {
    return tensor;
  }
  if (kind_of(from) == DTypeKind::complex || kind_of(dtype) == DTypeKind::complex ||
      !tensor.device().is_cpu()) {
    throw TypeError(
        fmt::format("ToDtype converts real numbers in host memory, and not this {} to {}",
                    name_of(from), name_of(dtype)));
  }
  scale = scale && !(is_float(from) && is_float(dtype));
  if (scale) {
    check_scalable(from, dtype);
  }
  Tensor result = Tensor::empty(tensor.shape(), dtype);
  if (tensor.numel() == 0) {
    return result;
  }
  const Tensor source = tensor.is_dense() ? tensor : tensor.contiguous();
  convert(source.raw_data(), from, static_cast<std::size_t>(source.numel()), dtype,
          result.raw_data(), scale);
  return source.is_contiguous() ? result
                                : Tensor(result.storage(), dtype, source.shape(), source.strides());
}

}  // namespace hr::pixels
