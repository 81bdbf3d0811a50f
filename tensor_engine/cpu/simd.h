/// Which vector instructions the kernels use.
///
/// Note [SIMD levels]
/// Highway finds the best level of the processor. HEADRACE_SIMD (baseline, avx2 or avx512) lowers
/// it, for Highway's own dispatch too. A kernel that shuffles lanes is written in Highway. One that
/// treats each element alone is a plain loop around a scalar functor, which `at_best_level`
/// compiles once for each level: so its vector and scalar paths cannot differ, and a GPU can use
/// the same functor.
#pragma once

#include <cstdint>

namespace hr::cpu {

enum class SimdLevel : std::uint8_t { baseline, avx2, avx512 };

/// Throws std::invalid_argument if HEADRACE_SIMD names no level.
SimdLevel simd_level();

/// Stands before a loop whose turns do not depend on each other.
#ifdef __clang__
#define HR_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define HR_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace detail {

template <auto kFunction, class R, class... P>
[[gnu::flatten]] R with_baseline(P... values) {
  return kFunction(values...);
}

#ifdef __x86_64__
template <auto kFunction, class R, class... P>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,fma,f16c")]] R with_avx2(P... values) {
  return kFunction(values...);
}

template <auto kFunction, class R, class... P>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,fma,f16c,avx512f,avx512vl,avx512dq,avx512bw")]] R
with_avx512(P... values) {
  return kFunction(values...);
}
#endif

template <auto kFunction, class R, class... P>
auto at_level([[maybe_unused]] SimdLevel level, R (* /*signature*/)(P...)) -> R (*)(P...) {
#ifdef __x86_64__
  if (level != SimdLevel::baseline) {
    return level == SimdLevel::avx2 ? with_avx2<kFunction, R, P...>
                                    : with_avx512<kFunction, R, P...>;
  }
#endif
  return with_baseline<kFunction, R, P...>;
}

}  // namespace detail

/// A pointer to `kFunction` as compiled for `simd_level()`, with all that it calls inlined.
template <auto kFunction>
auto at_best_level() {
  return detail::at_level<kFunction>(simd_level(), decltype(kFunction){});
}

}  // namespace hr::cpu
