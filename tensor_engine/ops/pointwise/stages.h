/// Loops of several passes over a block, for functions that no one functor would vectorise.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "tensor_engine/cpu/vector_math.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {

inline constexpr std::int64_t kStageBlock = 512;

template <class F, class T>
void run_vectorised(T* out, const void* const* in, std::int64_t count) {
  static const auto loop = cpu::at_best_level<Elementwise<F, T>::run>();
  loop(out, in, count, nullptr);
}

template <class T, std::size_t kArity>
std::array<const void*, kArity> advanced(const void* const* in, std::int64_t distance) {
  std::array<const void*, kArity> sources;
  for (std::size_t k = 0; k < kArity; ++k) {
    sources[k] = static_cast<const T*>(in[k]) + distance;
  }
  return sources;
}

/// `After(Middle(Before(inputs…)), inputs…)`, where `Middle` changes a whole block in place.
template <class Before, class Middle, class After>
struct Staged {
  static constexpr std::size_t kArity = arity_of<Before, float>();

  template <class T>
  static void block(T* out, const void* const* in, std::int64_t count) {
    alignas(64) std::array<T, kStageBlock> values;
    run_vectorised<Before>(values.data(), in, count);
    Middle()(values.data(), count);
    std::array<const void*, kArity + 1> sources{values.data()};
    std::copy_n(in, kArity, sources.begin() + 1);
    run_vectorised<After>(out, sources.data(), count);
  }
};

/// One functor, as the first part of Mended.
template <class F>
struct Single {
  static constexpr std::size_t kArity = arity_of<F, float>();

  template <class T>
  static void block(T* out, const void* const* in, std::int64_t count) {
    run_vectorised<F>(out, in, count);
  }
};

/// `Quick`, which gives NaN for the rare elements that it leaves to the functor `Exact`.
template <class Quick, class Exact>
struct Mended {
  static constexpr std::size_t kArity = Quick::kArity;

  template <class T>
  static void block(T* out, const void* const* in, std::int64_t count) {
    alignas(64) std::array<T, kStageBlock> values;
    Quick::block(values.data(), in, count);
    std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t> missing = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      missing += std::isnan(values[i]) ? 1 : 0;
    }
    for (std::int64_t i = 0; missing > 0; ++i) {
      if (std::isnan(values[i])) {
        const auto sources = advanced<T, kArity>(in, i);
        Elementwise<Exact, T>::run(&values[i], sources.data(), 1, nullptr);
        --missing;
      }
    }
    std::copy_n(values.begin(), count, out);
  }
};

template <class Stages, class T>
void in_blocks(void* out, const void* const* in, std::int64_t count, void* /*context*/) {
  for (std::int64_t done = 0; done < count; done += kStageBlock) {
    Stages::block(static_cast<T*>(out) + done, advanced<T, Stages::kArity>(in, done).data(),
                  std::min(kStageBlock, count - done));
  }
}

/// `kernel`, with `Stages` as its loops for the floats of `kSet`.
template <class Stages, DTypes kSet = kFloats>
Kernel with_stages(Kernel kernel) {
  kernel.replace(DType::float32, {in_blocks<Stages, float>, nullptr, 1 << 15});
  if constexpr (kSet == kFloats) {
    kernel.replace(DType::float64, {in_blocks<Stages, double>, nullptr, 1 << 15});
  }
  return kernel;
}

inline constexpr auto kUnchanged = []<class T>(T x) -> T { return x; };
inline constexpr auto kExpOfBlock = [](auto* x, std::int64_t count) { cpu::exp(x, x, count); };
inline constexpr auto kLogOfBlock = [](auto* x, std::int64_t count) { cpu::log(x, x, count); };

}  // namespace hr::ops
