#include "tensor_engine/cpu/layers/activations.h"

#include <array>

#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/activations.h"

namespace hr::cpu {
namespace {

template <template <class> class Function, class T, bool kGradient>
void run(void* out, const void* const* in, std::int64_t count, void* context) {
  const auto& settings = *static_cast<const ActivationSettings*>(context);
  const Function<T> function = element::Activated<Function>::with(
      static_cast<T>(settings.a), static_cast<T>(settings.b), static_cast<T>(settings.c));
  auto* target = static_cast<T*>(out);
  const auto* first = static_cast<const T*>(in[0]);
  const auto* last = static_cast<const T*>(in[kGradient ? 1 : 0]);
  HR_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    target[i] = kGradient ? function.gradient(first[i], last[i]) : function.value(last[i]);
  }
}

template <template <class> class Function>
Loop loop_of(bool gradient, DType dtype) {
  if (dtype == DType::float64) {
    return {gradient ? run<Function, double, true> : run<Function, double, false>};
  }
  return {gradient ? at_best_level<run<Function, float, true>>()
                   : at_best_level<run<Function, float, false>>()};
}

}  // namespace

Loop activation_loop(Activation kind, bool gradient, DType dtype, ActivationSettings& settings) {
  static constexpr auto kLoops = []<template <class> class... All>(element::Activations<All...>) {
    return std::array<Loop (*)(bool, DType), kActivationCount>{loop_of<All>...};
  }(element::AllActivations());
  return {kLoops.at(static_cast<std::size_t>(kind))(gradient, dtype).run, &settings, 1 << 15};
}

}  // namespace hr::cpu
