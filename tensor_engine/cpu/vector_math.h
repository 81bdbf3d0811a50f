/// Transcendental functions on vectors.
///
/// Note [Vector mathematics]
/// They are glibc's (libmvec), which are within 4 units of the last place for every argument.
/// AVX-512 uses the AVX2 versions too, so that all such processors agree to the bit. The library is
/// opened at run time, since only x86-64 with glibc 2.35 has them all. The baseline level, and a
/// system without one, use the C library's scalar function, which may differ in the last places.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensor_engine/cpu/map.h"

namespace hr::cpu {

/// The loop for a function of <cmath>, or "rsqrt", on float32 or float64. It may have no function.
Loop vector_loop(std::string_view name, int arity, DType dtype);

/// On this thread. `target` may be `source`.
void exp(float* target, const float* source, std::int64_t count);
void exp(double* target, const double* source, std::int64_t count);
void log(float* target, const float* source, std::int64_t count);
void log(double* target, const double* source, std::int64_t count);
void log1p(float* target, const float* source, std::int64_t count);
void log1p(double* target, const double* source, std::int64_t count);
void log10(float* target, const float* source, std::int64_t count);
void log10(double* target, const double* source, std::int64_t count);

}  // namespace hr::cpu
