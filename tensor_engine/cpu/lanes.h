/// The kernels that are written in Highway. Each works on adjacent elements, on this thread.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor_engine/core/half.h"

namespace hr::cpu::lanes {

void widen(float* target, const Float16* source, std::int64_t count);
void narrow(Float16* target, const float* source, std::int64_t count);

enum class Arithmetic : std::uint8_t { add, subtract, multiply };

/// Widens, computes and narrows in one pass. `target` may be `a` or `b`.
void combine(Arithmetic kind, Float16* target, const Float16* a, const Float16* b,
             std::int64_t count);
void combine(Arithmetic kind, BFloat16* target, const BFloat16* a, const BFloat16* b,
             std::int64_t count);

/// Row r of `target` gets column r of `source`, for `rows` rows of `columns` elements of `size`
/// bytes, 8 at most. A pitch is the distance between two rows, in bytes.
void transpose(std::byte* target, std::int64_t target_pitch, const std::byte* source,
               std::int64_t source_pitch, std::int64_t columns, std::int64_t rows,
               std::int64_t size);

/// Square roots, or their reciprocals. `size` is that of float or of double.
void roots(void* target, const void* source, std::int64_t count, std::size_t size, bool reciprocal);

/// Applies a function of one or two AVX2 vectors. `second` is null for the former. The last few
/// elements go through it too, so that a result does not depend on the element's place.
void apply(void* function, void* target, const void* first, const void* second, std::int64_t count,
           std::size_t size);

/// False in a build without the AVX2 target, where `apply` must not be called.
extern const bool kCanApply;

}  // namespace hr::cpu::lanes
