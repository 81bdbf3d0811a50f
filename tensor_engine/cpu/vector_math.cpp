#include "tensor_engine/cpu/vector_math.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "tensor_engine/cpu/lanes.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

template <class T, bool kReciprocal>
void root_loop(void* out, const void* const* in, std::int64_t count, void* /*context*/) {
  lanes::roots(out, in[0], count, sizeof(T), kReciprocal);
}

template <class T, bool kBinary>
void library_loop(void* out, const void* const* in, std::int64_t count, void* function) {
  lanes::apply(function, out, in[0], kBinary ? in[1] : nullptr, count, sizeof(T));
}

template <class T>
Loop loop_for(std::string_view name, int arity) {
  if (name == "sqrt" || name == "rsqrt") {
    return {name == "sqrt" ? root_loop<T, false> : root_loop<T, true>, nullptr, 1 << 16};
  }
  if (!lanes::kCanApply || simd_level() == SimdLevel::baseline) {
    return {};
  }
  static void* const library = ::dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL);
  // The name that the x86-64 vector ABI gives the unmasked AVX2 version.
  const std::string symbol = fmt::format("_ZGVdN{}{}_{}{}", 32 / sizeof(T), arity == 2 ? "vv" : "v",
                                         name, sizeof(T) == sizeof(float) ? "f" : "");
  void* function = library == nullptr ? nullptr : ::dlsym(library, symbol.c_str());
  if (function == nullptr) {
    return {};
  }
  return {arity == 2 ? library_loop<T, true> : library_loop<T, false>, function, 1 << 15};
}

template <class T, class Function>
void run(const char* name, T* target, const T* source, std::int64_t count, Function scalar) {
  static const Loop loop = loop_for<T>(name, 1);
  if (loop.run != nullptr) {
    const void* in = source;
    loop.run(target, &in, count, loop.context);
  } else {
    std::transform(source, source + count, target, scalar);
  }
}

}  // namespace

Loop vector_loop(std::string_view name, int arity, DType dtype) {
  return dtype == DType::float32 ? loop_for<float>(name, arity) : loop_for<double>(name, arity);
}

void exp(float* target, const float* source, std::int64_t count) {
  run("exp", target, source, count, [](float x) { return std::exp(x); });
}

void exp(double* target, const double* source, std::int64_t count) {
  run("exp", target, source, count, [](double x) { return std::exp(x); });
}

void log(float* target, const float* source, std::int64_t count) {
  run("log", target, source, count, [](float x) { return std::log(x); });
}

void log(double* target, const double* source, std::int64_t count) {
  run("log", target, source, count, [](double x) { return std::log(x); });
}

void log1p(float* target, const float* source, std::int64_t count) {
  run("log1p", target, source, count, [](float x) { return std::log1p(x); });
}

void log1p(double* target, const double* source, std::int64_t count) {
  run("log1p", target, source, count, [](double x) { return std::log1p(x); });
}

void log10(float* target, const float* source, std::int64_t count) {
  run("log10", target, source, count, [](float x) { return std::log10(x); });
}

void log10(double* target, const double* source, std::int64_t count) {
  run("log10", target, source, count, [](double x) { return std::log10(x); });
}

}  // namespace hr::cpu
