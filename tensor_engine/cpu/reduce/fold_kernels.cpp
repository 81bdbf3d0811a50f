#include "tensor_engine/cpu/reduce/fold_kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>

#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor_engine/cpu/reduce/fold_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace hr::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Int = std::int64_t;

/// The lanes of a row's partial results, at every level. See Note [Pairwise sums].
template <class T>
constexpr Int kLanes = 64 / sizeof(T);

template <class T>
using Wide = hn::CappedTag<T, kLanes<T>>;
template <class T>
using One = hn::CappedTag<T, 1>;

template <class V>
HWY_INLINE auto or_nan(decltype(hn::Eq(V(), V())) mask, [[maybe_unused]] V value) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::Or(mask, hn::IsNaN(value));
  } else {
    return mask;
  }
}

template <Fold kKind, class V>
HWY_INLINE V join(V a, V b) {
  constexpr bool kFloat = hwy::IsFloat<hn::TFromV<V>>();
  if constexpr (kKind == Fold::product) {
    return hn::Mul(a, b);
  } else if constexpr (kKind == Fold::max && kFloat) {
    return hn::IfThenElse(or_nan(hn::Gt(a, b), a), a, b);
  } else if constexpr (kKind == Fold::min && kFloat) {
    return hn::IfThenElse(or_nan(hn::Lt(a, b), a), a, b);
  } else if constexpr (kKind == Fold::max) {
    return hn::Max(a, b);
  } else if constexpr (kKind == Fold::min) {
    return hn::Min(a, b);
  } else {
    return hn::Add(a, b);
  }
}

/// The fold of `kCount` vectors that are `pitch` apart.
template <Fold kKind, Int kCount, class D, class T>
HWY_INLINE hn::Vec<D> tree(D d, const T* input, [[maybe_unused]] Int pitch) {
  if constexpr (kCount > 1) {
    // As arguments they may be read backwards, which defeats the processor's prefetching.
    const auto first = tree<kKind, kCount / 2>(d, input, pitch);
    const auto second = tree<kKind, kCount / 2>(d, input + kCount / 2 * pitch, pitch);
    return join<kKind>(first, second);
  } else if constexpr (kKind == Fold::squares) {
    const auto value = hn::LoadU(d, input);
    return hn::Mul(value, value);
  } else {
    return hn::LoadU(d, input);
  }
}

template <Fold kKind, Int kCount, bool kFirst, class D, class T>
HWY_INLINE void take(D d, T* results, const T* input, Int pitch) {
  const auto value = tree<kKind, kCount>(d, input, pitch);
  hn::StoreU(kFirst ? value : join<kKind>(hn::LoadU(d, results), value), d, results);
}

template <Fold kKind, Int kCount, bool kFirst, class T>
HWY_INLINE void take_rows(T* HWY_RESTRICT results, const T* input, Int width, Int pitch) {
  constexpr Int kStep = hn::MaxLanes(Wide<T>());
  const Int whole = width / kStep * kStep;
  for (Int j = 0; j < whole; j += kStep) {
    take<kKind, kCount, kFirst>(Wide<T>(), results + j, input + j, pitch);
  }
  for (Int j = whole; j < width; ++j) {
    take<kKind, kCount, kFirst>(One<T>(), results + j, input + j, pitch);
  }
}

template <Fold kKind, class T>
HWY_INLINE void down(T* HWY_RESTRICT results, const T* input, Int length, Int width, Int pitch) {
  Int i = length >= 8 ? 8 : 1;
  if (length >= 8) {
    take_rows<kKind, 8, true>(results, input, width, pitch);
  } else {
    take_rows<kKind, 1, true>(results, input, width, pitch);
  }
  for (; i + 8 <= length; i += 8) {
    take_rows<kKind, 8, false>(results, input + i * pitch, width, pitch);
  }
  for (; i < length; ++i) {
    take_rows<kKind, 1, false>(results, input + i * pitch, width, pitch);
  }
}

/// Folds `2 * kHalf` lanes into the first.
template <Fold kKind, Int kHalf, class T>
HWY_INLINE void halve(T* lanes) {
  const hn::CappedTag<T, kHalf> d;
  for (std::size_t j = 0; j < kHalf; j += hn::MaxLanes(d)) {
    hn::StoreU(join<kKind>(hn::LoadU(d, lanes + j), hn::LoadU(d, lanes + kHalf + j)), d, lanes + j);
  }
  if constexpr (kHalf > 1) {
    halve<kKind, kHalf / 2>(lanes);
  }
}

template <Fold kKind, class T>
HWY_INLINE T along(const T* input, Int length) {
  const One<T> d;
  auto total = tree<kKind, 1>(d, input, 0);
  Int i = 1;
  if (length >= kLanes<T>) {
    alignas(64) std::array<T, kLanes<T>> lanes{};
    down<kKind>(lanes.data(), input, length / kLanes<T>, kLanes<T>, kLanes<T>);
    halve<kKind, kLanes<T> / 2>(lanes.data());
    total = hn::LoadU(d, lanes.data());
    i = length / kLanes<T> * kLanes<T>;
  }
  for (; i < length; ++i) {
    total = join<kKind>(total, tree<kKind, 1>(d, input + i, 0));
  }
  return hn::GetLane(total);
}

template <Fold kKind, class T>
HWY_NOINLINE void rows(void* results, const void* input, Int length, Int width, Int pitch) {
  for (Int j = 0; j < width; ++j) {
    static_cast<T*>(results)[j] = along<kKind>(static_cast<const T*>(input) + j * pitch, length);
  }
}

template <Fold kKind, class T>
void columns(void* results, const void* input, Int length, Int width, Int pitch) {
  down<kKind>(static_cast<T*>(results), static_cast<const T*>(input), length, width, pitch);
}

template <Fold kKind, class T>
constexpr FoldKernels kKernels{rows<kKind, T>, columns<kKind, T>};

template <class T>
FoldKernels extreme_kernels(Fold kind) {
  return kind == Fold::max ? kKernels<Fold::max, T> : kKernels<Fold::min, T>;
}

template <class T>
FoldKernels float_kernels(Fold kind) {
  return kind == Fold::sum       ? kKernels<Fold::sum, T>
         : kind == Fold::squares ? kKernels<Fold::squares, T>
         : kind == Fold::product ? kKernels<Fold::product, T>
                                 : extreme_kernels<T>(kind);
}

FoldKernels vector_kernels(Fold kind, DType work) {
  switch (work) {
    case DType::float32:
      return float_kernels<float>(kind);
    case DType::float64:
      return float_kernels<double>(kind);
    case DType::int64:
      return kind == Fold::sum ? kKernels<Fold::sum, std::uint64_t> : extreme_kernels<Int>(kind);
    case DType::int32:
      return extreme_kernels<std::int32_t>(kind);
    default:
      return extreme_kernels<std::uint8_t>(kind);
  }
}

/// A line that has a NaN wants one, so any NaN is a match.
template <class T>
bool matches(T value, T wanted) {
  return value == wanted || std::isnan(value);
}

template <class T>
Int first_match(const T* input, T wanted, Int length) {
  const Wide<T> d;
  constexpr Int kStep = hn::MaxLanes(Wide<T>());
  Int i = 0;
  for (; i + kStep < length; i += kStep) {
    const auto values = hn::LoadU(d, input + i);
    const auto found = or_nan(hn::Eq(values, hn::Set(d, wanted)), values);
    if (!hn::AllFalse(d, found)) {
      return i + hn::FindFirstTrue(d, found);
    }
  }
  while (i + 1 < length && !matches(input[i], wanted)) {
    ++i;
  }
  return i;
}

template <class T>
void locate(Int* results, const void* untyped_input, const void* untyped_wanted, Int length,
            Int width, Int pitch) {
  const auto* input = static_cast<const T*>(untyped_input);
  const auto* wanted = static_cast<const T*>(untyped_wanted);
  if (pitch == 1) {
    *results = first_match(input, *wanted, length);
    return;
  }
  const Wide<T> d;
  constexpr Int kStep = hn::MaxLanes(Wide<T>());
  std::fill_n(results, width, length - 1);
  for (Int i = 0; i + 1 < length; ++i) {
    const T* row = input + i * pitch;
    for (Int j = 0; j < width; j += kStep) {
      if (j + kStep <= width) {
        const auto values = hn::LoadU(d, row + j);
        if (HWY_LIKELY(hn::AllFalse(d, or_nan(hn::Eq(values, hn::LoadU(d, wanted + j)), values)))) {
          continue;
        }
      }
      for (Int k = j; k < std::min(j + kStep, width); ++k) {
        results[k] = std::min(results[k], matches(row[k], wanted[k]) ? i : length);
      }
    }
  }
}

LocateLoop locate_for(DType dtype) {
  return dtype == DType::float32   ? locate<float>
         : dtype == DType::float64 ? locate<double>
         : dtype == DType::int64   ? locate<Int>
         : dtype == DType::int32   ? locate<std::int32_t>
                                   : locate<std::uint8_t>;
}

template <class T>
void exponentials(T* HWY_RESTRICT results, const T* input, T shift, Int length) {
  const Wide<T> d;
  constexpr Int kStep = hn::MaxLanes(Wide<T>());
  std::array<T, kStep> padded{};
  const bool is_short = length < kStep;
  if (is_short) {
    std::copy_n(input, length, padded.data());
  }
  const T* source = is_short ? padded.data() : input;
  T* target = is_short ? padded.data() : results;
  const Int last = std::max<Int>(length - kStep, 0);
  for (Int i = 0; i < length; i += kStep) {
    // The last vector may overlap the one before it.
    const Int at = std::min(i, last);
    hn::StoreU(hn::Exp(d, hn::Sub(hn::LoadU(d, source + at), hn::Set(d, shift))), d, target + at);
  }
  if (is_short) {
    std::copy_n(padded.data(), length, results);
  }
}

template <class T>
void softmax(void* untyped_results, const void* untyped_input, Int length, Int count,
             bool logarithm) {
  for (Int row = 0; row < count; ++row) {
    const T* HWY_RESTRICT input = static_cast<const T*>(untyped_input) + row * length;
    T* HWY_RESTRICT results = static_cast<T*>(untyped_results) + row * length;
    T largest{};
    rows<Fold::max, T>(&largest, input, length, 1, 0);
    if (!std::isfinite(largest)) {
      std::fill_n(results, length, std::numeric_limits<T>::quiet_NaN());
      continue;
    }
    exponentials(results, input, largest, length);
    double total = 0;
    for (Int i = 0; i < length; i += kRowPiece) {
      T part{};
      rows<Fold::sum, T>(&part, results + i, std::min(kRowPiece, length - i), 1, 0);
      total += part;
    }
    if (logarithm) {
      const T shift = std::log(static_cast<T>(total));
      for (Int i = 0; i < length; ++i) {
        results[i] = input[i] - largest - shift;
      }
    } else {
      const auto scale = static_cast<T>(1 / total);
      for (Int i = 0; i < length; ++i) {
        results[i] *= scale;
      }
    }
  }
}

SoftmaxLoop softmax_for(DType dtype) {
  return dtype == DType::float32 ? softmax<float> : softmax<double>;
}

}  // namespace
}  // namespace hr::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::cpu {

HWY_EXPORT(vector_kernels);
HWY_EXPORT(locate_for);
HWY_EXPORT(softmax_for);

namespace {

// For what Highway has no lanes: complex numbers, and products of 64-bit integers.

/// Inlined into itself and unrolled, it would be over a third of this file's code.
template <class T, class Join>
HWY_NOINLINE T pairwise(const T* input, std::int64_t length, std::int64_t stride) {
  if (length > 16) {
    const std::int64_t half = length / 2;
    return Join()(pairwise<T, Join>(input, half, stride),
                  pairwise<T, Join>(input + half * stride, length - half, stride));
  }
  T total = *input;
#pragma GCC unroll 1
  for (std::int64_t i = 1; i < length; ++i) {
    total = Join()(total, input[i * stride]);
  }
  return total;
}

template <class T, class Join, bool kRows>
void scalar_lines(void* results, const void* input, std::int64_t length, std::int64_t width,
                  std::int64_t pitch) {
  for (std::int64_t j = 0; j < width; ++j) {
    static_cast<T*>(results)[j] = pairwise<T, Join>(
        static_cast<const T*>(input) + j * (kRows ? pitch : 1), length, kRows ? 1 : pitch);
  }
}

template <class T, class Join>
constexpr FoldKernels kScalar{scalar_lines<T, Join, true>, scalar_lines<T, Join, false>};

template <class T>
FoldKernels scalar_kernels(Fold kind) {
  return kind == Fold::sum ? kScalar<T, std::plus<>> : kScalar<T, std::multiplies<>>;
}

}  // namespace

FoldKernels fold_kernels(Fold kind, DType work) {
  if (work == DType::complex64) {
    return scalar_kernels<std::complex<float>>(kind);
  }
  if (work == DType::complex128) {
    return scalar_kernels<std::complex<double>>(kind);
  }
  if (work == DType::int64 && kind == Fold::product) {
    return kScalar<std::uint64_t, std::multiplies<>>;
  }
  return HWY_DYNAMIC_DISPATCH(vector_kernels)(kind, work);
}

LocateLoop locate_kernel(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(locate_for)(dtype);
}

SoftmaxLoop softmax_kernel(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(softmax_for)(dtype);
}

}  // namespace hr::cpu
#endif
