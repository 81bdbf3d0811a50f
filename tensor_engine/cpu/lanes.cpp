#include "tensor_engine/cpu/lanes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "tensor_engine/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor_engine/cpu/lanes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hr::cpu::lanes::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
namespace hn = hwy::HWY_NAMESPACE;
#endif

// Highway's emulation of float16 knows no infinities, so only the processor's is used.
#undef HR_HAS_AVX2
#define HR_HAS_AVX2 (HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2)

void widen(float* target, const Float16* source, std::int64_t count) {
  std::int64_t i = 0;
#if HR_HAS_AVX2
  const hn::FixedTag<float, 8> floats;
  const hn::FixedTag<hwy::float16_t, 8> halves;
#pragma GCC unroll 4
  for (const std::int64_t whole = count - count % 8; i < whole; i += 8) {
    const auto* place = reinterpret_cast<const hwy::float16_t*>(source + i);
    hn::StoreU(hn::PromoteTo(floats, hn::LoadU(halves, place)), floats, target + i);
  }
#endif
  for (; i < count; ++i) {
    target[i] = source[i];
  }
}

void narrow(Float16* target, const float* source, std::int64_t count) {
  std::int64_t i = 0;
#if HR_HAS_AVX2
  const hn::FixedTag<float, 8> floats;
  const hn::FixedTag<hwy::float16_t, 8> halves;
#pragma GCC unroll 4
  for (const std::int64_t whole = count - count % 8; i < whole; i += 8) {
    auto* place = reinterpret_cast<hwy::float16_t*>(target + i);
    hn::StoreU(hn::DemoteTo(halves, hn::LoadU(floats, source + i)), halves, place);
  }
#endif
  for (; i < count; ++i) {
    target[i] = Float16(source[i]);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// A square of as many rows as 16 bytes hold elements. Each round is a perfect shuffle.
template <class T>
HWY_INLINE void transpose_square(std::byte* target, std::int64_t target_pitch,
                                 const std::byte* source, std::int64_t source_pitch) {
  constexpr int kSide = 16 / sizeof(T);
  const hn::Full128<T> tag;
  const hn::Full128<std::uint8_t> bytes;
  hn::Vec<hn::Full128<T>> rows[kSide];
  for (int i = 0; i < kSide; ++i) {
    const auto* place = reinterpret_cast<const std::uint8_t*>(source + i * source_pitch);
    rows[i] = hn::BitCast(tag, hn::LoadU(bytes, place));
  }
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<hn::Full128<T>> mixed[kSide];
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(tag, rows[i], rows[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(tag, rows[i], rows[i + kSide / 2]);
    }
    for (int i = 0; i < kSide; ++i) {
      rows[i] = mixed[i];
    }
  }
  for (int i = 0; i < kSide; ++i) {
    auto* place = reinterpret_cast<std::uint8_t*>(target + i * target_pitch);
    hn::StoreU(hn::BitCast(bytes, rows[i]), bytes, place);
  }
}
#endif

template <class T>
void transpose_as(std::byte* target, std::int64_t target_pitch, const std::byte* source,
                  std::int64_t source_pitch, std::int64_t columns, std::int64_t rows) {
  constexpr std::int64_t kSize = sizeof(T);
  std::int64_t whole_columns = 0;
  std::int64_t whole_rows = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr std::int64_t kSide = 16 / kSize;
  whole_columns = columns - columns % kSide;
  whole_rows = rows - rows % kSide;
  for (std::int64_t c = 0; c < whole_columns; c += kSide) {
    for (std::int64_t r = 0; r < whole_rows; r += kSide) {
      transpose_square<T>(target + r * target_pitch + c * kSize, target_pitch,
                          source + c * source_pitch + r * kSize, source_pitch);
    }
  }
#endif
  for (std::int64_t c = whole_rows == rows ? whole_columns : 0; c < columns; ++c) {
    for (std::int64_t r = c < whole_columns ? whole_rows : 0; r < rows; ++r) {
      std::memcpy(target + r * target_pitch + c * kSize, source + c * source_pitch + r * kSize,
                  kSize);
    }
  }
}

void transpose(std::byte* target, std::int64_t target_pitch, const std::byte* source,
               std::int64_t source_pitch, std::int64_t columns, std::int64_t rows,
               std::int64_t size) {
  const auto typed = size == 1   ? transpose_as<std::uint8_t>
                     : size == 2 ? transpose_as<std::uint16_t>
                     : size == 4 ? transpose_as<std::uint32_t>
                                 : transpose_as<std::uint64_t>;
  typed(target, target_pitch, source, source_pitch, columns, rows);
}

template <class T>
void roots_as(T* target, const T* source, std::int64_t count, bool reciprocal) {
  std::int64_t i = 0;
#if HR_HAS_AVX2
  const hn::ScalableTag<T> tag;
  const auto step = static_cast<std::int64_t>(hn::Lanes(tag));
  for (; i + step <= count; i += step) {
    const auto root = hn::Sqrt(hn::LoadU(tag, source + i));
    hn::StoreU(reciprocal ? hn::Div(hn::Set(tag, 1), root) : root, tag, target + i);
  }
#endif
  for (; i < count; ++i) {
    target[i] = reciprocal ? 1 / std::sqrt(source[i]) : std::sqrt(source[i]);
  }
}

void roots(void* target, const void* source, std::int64_t count, std::size_t size,
           bool reciprocal) {
  if (size == sizeof(float)) {
    roots_as(static_cast<float*>(target), static_cast<const float*>(source), count, reciprocal);
  } else {
    roots_as(static_cast<double*>(target), static_cast<const double*>(source), count, reciprocal);
  }
}

}  // namespace
}  // namespace hr::cpu::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_TARGET == HWY_AVX2
HWY_BEFORE_NAMESPACE();
namespace hr::cpu::lanes::HWY_NAMESPACE {
namespace {

template <class T>
void apply_as(void* function, T* target, const T* first, const T* second, std::int64_t count) {
  constexpr std::int64_t kLanes = 32 / sizeof(T);
  using Vector = hn::Vec256<T>;
  const hn::Full256<T> tag;
  const auto one = [&](T* out, const T* a, const T* b) HWY_ATTR {
    using Raw = decltype(Vector::raw);
    const Raw x = hn::LoadU(tag, a).raw;
    const Raw y = second == nullptr
                      ? reinterpret_cast<Raw (*)(Raw)>(function)(x)
                      : reinterpret_cast<Raw (*)(Raw, Raw)>(function)(x, hn::LoadU(tag, b).raw);
    hn::StoreU(Vector{y}, tag, out);
  };
  const T* other = second == nullptr ? first : second;
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    one(target + i, first + i, other + i);
  }
  if (i < count) {
    // A real element pads the vector, since a constant would be a slow case of some function.
    std::array<T, kLanes> a;
    std::array<T, kLanes> b;
    for (std::int64_t lane = 0; lane < kLanes; ++lane) {
      a[lane] = first[std::min(i + lane, count - 1)];
      b[lane] = other[std::min(i + lane, count - 1)];
    }
    one(a.data(), a.data(), b.data());
    std::copy_n(a.data(), count - i, target + i);
  }
}

}  // namespace
}  // namespace hr::cpu::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace hr::cpu::lanes {

HWY_EXPORT(widen);
HWY_EXPORT(narrow);
HWY_EXPORT(transpose);
HWY_EXPORT(roots);

void widen(float* target, const Float16* source, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(widen)(target, source, count);
}

void narrow(Float16* target, const float* source, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(narrow)(target, source, count);
}

void transpose(std::byte* target, std::int64_t target_pitch, const std::byte* source,
               std::int64_t source_pitch, std::int64_t columns, std::int64_t rows,
               std::int64_t size) {
  HWY_DYNAMIC_DISPATCH(transpose)(target, target_pitch, source, source_pitch, columns, rows, size);
}

void roots(void* target, const void* source, std::int64_t count, std::size_t size,
           bool reciprocal) {
  HWY_DYNAMIC_DISPATCH(roots)(target, source, count, size, reciprocal);
}

#if HWY_TARGETS & HWY_AVX2
void apply(void* function, void* target, const void* first, const void* second, std::int64_t count,
           std::size_t size) {
  if (size == sizeof(float)) {
    N_AVX2::apply_as(function, static_cast<float*>(target), static_cast<const float*>(first),
                     static_cast<const float*>(second), count);
  } else {
    N_AVX2::apply_as(function, static_cast<double*>(target), static_cast<const double*>(first),
                     static_cast<const double*>(second), count);
  }
}

const bool kCanApply = true;
#else
void apply(void*, void*, const void*, const void*, std::int64_t, std::size_t) {}

const bool kCanApply = false;
#endif

}  // namespace hr::cpu::lanes
#endif
