/// The conversions of copy.h between dtypes, and between elements and scalars.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cpu/lanes.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/types.h"

namespace hr {
namespace cpu {
namespace {

using Converter = void (*)(void* target, const void* source, std::int64_t count);

template <class To, class From>
void convert_as(void* target, const void* source, std::int64_t count) {
  auto* out = static_cast<element::Stored<To>*>(target);
  const auto* in = static_cast<const element::Stored<From>*>(source);
  HR_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_same_v<From, bool>) {
      out[i] = element::cast<To>(std::min<int>(in[i], 1));
    } else {
      out[i] = element::cast<To>(in[i]);
    }
  }
}

/// Null where the way leads through float32. Only the common pairs are compiled for each level.
template <class To, class From>
Converter converter() {
  constexpr DTypes kPair = set_of(kDTypeOf<To>, kDTypeOf<From>);
  constexpr bool kHasFloat = (kPair & set_of(DType::float32)) != 0;
  if constexpr (std::is_same_v<To, From> || ((kPair & kHalves) != 0 && !kHasFloat)) {
    return nullptr;
  } else if constexpr (std::is_same_v<To, Float16>) {
    return [](void* target, const void* source, std::int64_t count) {
      lanes::narrow(static_cast<Float16*>(target), static_cast<const float*>(source), count);
    };
  } else if constexpr (std::is_same_v<From, Float16>) {
    return [](void* target, const void* source, std::int64_t count) {
      lanes::widen(static_cast<float*>(target), static_cast<const Float16*>(source), count);
    };
  } else if constexpr (kHasFloat && (kPair & (kComplexes | kWideUnsigned)) == 0) {
    return at_best_level<convert_as<To, From>>();
  } else {
    return convert_as<To, From>;
  }
}

template <std::size_t... kPairs>
std::array<Converter, sizeof...(kPairs)> converters(std::index_sequence<kPairs...> /*pairs*/) {
  return {converter<TypeOf<static_cast<DType>(kPairs / kDTypeCount)>,
                    TypeOf<static_cast<DType>(kPairs % kDTypeCount)>>()...};
}

template <class T>
bool fits(const Scalar& value) {
  const std::complex<double> number = value.to_complex();
  const auto within = [](double part, double most) {
    return !std::isfinite(part) || std::abs(part) <= most;
  };
  if constexpr (std::is_same_v<T, bool>) {
    return true;
  } else if constexpr (element::kIsComplex<T>) {
    constexpr double kMost = std::numeric_limits<typename T::value_type>::max();
    return within(number.real(), kMost) && within(number.imag(), kMost);
  } else if constexpr (element::kIsHalf<T>) {
    return number.imag() == 0 &&
           within(number.real(), std::is_same_v<T, Float16> ? 65504 : 0x1.fep127);
  } else if constexpr (std::is_floating_point_v<T>) {
    return number.imag() == 0 && within(number.real(), std::numeric_limits<T>::max());
  } else {
    constexpr auto kMost = static_cast<double>(std::numeric_limits<T>::max());
    // A negative integer wraps into an unsigned type, as -1 does to 255.
    const double least = std::is_signed_v<T> ? -kMost - 1 : value.is_integral() ? -kMost : 0;
    return number.imag() == 0 && number.real() >= least && number.real() <= kMost;
  }
}

}  // namespace

void refuse_dtype(std::string_view name, DType dtype) {
  throw Error(fmt::format("{} does not support {}", name, name_of(dtype)));
}

void convert(void* target, DType to, const void* source, DType from, std::int64_t count) {
  static const auto table = converters(std::make_index_sequence<kDTypeCount * kDTypeCount>());
  if (count == 0) {
    return;
  }
  if (const Converter direct = table[static_cast<int>(to) * kDTypeCount + static_cast<int>(from)]) {
    direct(target, source, count);
  } else if (to == from) {
    std::memcpy(target, source, count * item_size(to));
  } else {
    std::array<float, 1024> floats;
    for (std::int64_t done = 0; done < count; done += floats.size()) {
      const std::int64_t length = std::min<std::int64_t>(floats.size(), count - done);
      convert(floats.data(), DType::float32,
              static_cast<const std::byte*>(source) + done * item_size(from), from, length);
      convert(static_cast<std::byte*>(target) + done * item_size(to), to, floats.data(),
              DType::float32, length);
    }
  }
}

Scalar load_scalar(const void* source, DType dtype) {
  return switch_dtype<kEveryDType>("item", dtype, [&]<class T>(T) {
    element::Stored<T> value;
    std::memcpy(&value, source, sizeof(T));
    return Scalar(static_cast<element::ComputeType<T>>(value));
  });
}

void store_scalar(void* target, DType dtype, const Scalar& value) {
  switch_dtype<kEveryDType>("fill", dtype, [&]<class T>(T) {
    const T element = value.is_integral() ? element::cast<T>(value.to_int())
                                          : element::cast<T>(value.to_complex());
    std::memcpy(target, &element, sizeof(T));
  });
}

void check_fits(std::string_view name, const Scalar& value, DType dtype) {
  if (!switch_dtype<kEveryDType>(name, dtype, [&]<class T>(T) { return fits<T>(value); })) {
    const std::complex<double> number = value.to_complex();
    throw Error(fmt::format("{}: {} cannot be converted to {} without overflow", name,
                            number.imag() == 0
                                ? fmt::format("{}", number.real())
                                : fmt::format("{}{:+}j", number.real(), number.imag()),
                            name_of(dtype)));
  }
}

}  // namespace cpu

Scalar Tensor::item() const {
  if (numel() != 1) {
    throw Error(fmt::format("item: a tensor of {} elements is not one number", numel()));
  }
  const Scalar value = cpu::load_scalar(on_host(*this).raw_data(), dtype());
  if (dtype() == DType::uint64 && value.to_int() < 0) {
    throw Error("item: the element is too large for int64");
  }
  return value;
}

}  // namespace hr
