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

/// For floats, and for vectors of them.
template <Arithmetic kKind, class T>
HWY_INLINE T combined(T a, T b) {
  if constexpr (kKind == Arithmetic::add) {
    return a + b;
  } else if constexpr (kKind == Arithmetic::subtract) {
    return a - b;
  } else {
    return a * b;
  }
}

#if HR_HAS_AVX2
/// These two take 16 elements.
template <Arithmetic kKind>
HWY_INLINE void combine_block(Float16* target, const Float16* a, const Float16* b) {
  const hn::FixedTag<float, 8> floats;
  const hn::FixedTag<hwy::float16_t, 8> halves;
  for (int i = 0; i < 16; i += 8) {
    const auto x = hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(a + i));
    const auto y = hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(b + i));
    const auto result = combined<kKind>(hn::PromoteTo(floats, x), hn::PromoteTo(floats, y));
    hn::StoreU(hn::DemoteTo(halves, result), halves, reinterpret_cast<hwy::float16_t*>(target + i));
  }
}

using Words = hn::Vec256<std::uint32_t>;

/// The high halves are the bfloat16s. The low half of a NaN stays zero, so it never rounds up.
template <Arithmetic kKind>
HWY_INLINE Words combine_high(Words a, Words b) {
  const hn::Full256<float> floats;
  const hn::Full256<std::uint32_t> words;
  const Words exact =
      hn::BitCast(words, combined<kKind>(hn::BitCast(floats, a), hn::BitCast(floats, b)));
  return exact + hn::Set(words, 0x7fffU) + hn::And(hn::ShiftRight<16>(exact), hn::Set(words, 1U));
}

template <Arithmetic kKind>
HWY_INLINE void combine_block(BFloat16* target, const BFloat16* a, const BFloat16* b) {
  const hn::Full256<std::uint16_t> halves;
  const hn::Full256<std::uint32_t> words;
  const Words high = hn::Set(words, 0xffff0000U);
  const Words x = hn::BitCast(words, hn::LoadU(halves, &a->bits));
  const Words y = hn::BitCast(words, hn::LoadU(halves, &b->bits));
  const Words even = combine_high<kKind>(hn::ShiftLeft<16>(x), hn::ShiftLeft<16>(y));
  const Words odd = combine_high<kKind>(hn::And(x, high), hn::And(y, high));
  const Words both = hn::Or(hn::ShiftRight<16>(even), hn::And(odd, high));
  hn::StoreU(hn::BitCast(halves, both), halves, &target->bits);
}
#endif

template <Arithmetic kKind, class T>
void combine_all(T* target, const T* a, const T* b, std::int64_t count) {
  std::int64_t i = 0;
#if HR_HAS_AVX2
  for (const std::int64_t whole = count - count % 16; i < whole; i += 16) {
    combine_block<kKind>(target + i, a + i, b + i);
  }
#endif
  for (; i < count; ++i) {
    target[i] = T(combined<kKind, float>(a[i], b[i]));
  }
}

template <class T>
void combine_as(Arithmetic kind, T* target, const T* a, const T* b, std::int64_t count) {
  const auto all = kind == Arithmetic::add        ? combine_all<Arithmetic::add, T>
                   : kind == Arithmetic::subtract ? combine_all<Arithmetic::subtract, T>
                                                  : combine_all<Arithmetic::multiply, T>;
  all(target, a, b, count);
}

void combine_float16(Arithmetic kind, Float16* target, const Float16* a, const Float16* b,
                     std::int64_t count) {
  combine_as(kind, target, a, b, count);
}

void combine_bfloat16(Arithmetic kind, BFloat16* target, const BFloat16* a, const BFloat16* b,
                      std::int64_t count) {
  combine_as(kind, target, a, b, count);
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
HWY_EXPORT(combine_float16);
HWY_EXPORT(combine_bfloat16);
HWY_EXPORT(transpose);
HWY_EXPORT(roots);

void widen(float* target, const Float16* source, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(widen)(target, source, count);
}

void narrow(Float16* target, const float* source, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(narrow)(target, source, count);
}

void combine(Arithmetic kind, Float16* target, const Float16* a, const Float16* b,
             std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(combine_float16)(kind, target, a, b, count);
}

void combine(Arithmetic kind, BFloat16* target, const BFloat16* a, const BFloat16* b,
             std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(combine_bfloat16)(kind, target, a, b, count);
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
