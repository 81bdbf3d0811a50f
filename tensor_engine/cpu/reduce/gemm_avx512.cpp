#include "tensor_engine/cpu/reduce/gemm_avx512.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/cpu/tiles.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// A patch of results has 6 rows of 4 vectors, and so fills 24 of the 32 registers.
constexpr Int kLanes = 16;
constexpr Int kRows = 6;
constexpr Int kPanel = 4 * kLanes;

/// A block of the right factor takes half of a core's second cache.
constexpr Int kDepth = 256;
constexpr Int kWidth = 8 * kPanel;

/// As many rows of a transposed left factor as fill whole cache lines.
constexpr Int kBand = 8 * kRows;

struct Scratch {
  alignas(64) std::array<float, kDepth * kWidth> right;
  alignas(64) std::array<float, kDepth * kBand> left;
};

/// `c = beta * c + alpha * a * b`. The columns of `b` and `c` are adjacent.
struct Patch {
  const float* a;
  Int a_pitch;
  Int a_step;
  const float* b;
  Int b_pitch;
  float* c;
  Int c_pitch;
  Int rows;
  Int columns;
  Int depth;
  float alpha;
  float beta;
};

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vectors' attributes.
template <int kHeight, int kVectors>
[[gnu::target("avx512f")]] void multiply_patch(const Patch& patch) {
  const auto last = static_cast<__mmask16>(0xffff >> (kVectors * kLanes - patch.columns));
  const auto lanes = [last](int vector) {
    return vector + 1 < kVectors ? __mmask16{0xffff} : last;
  };
  __m512 sums[kHeight][kVectors];
  const float* rows[kHeight];
#pragma GCC unroll 6
  for (int i = 0; i < kHeight; ++i) {
    // A row past the end repeats the last one, and is not stored.
    const Int row = std::min<Int>(i, patch.rows - 1);
    rows[i] = patch.a + row * patch.a_pitch;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      sums[i][v] = _mm512_setzero_ps();
      __builtin_prefetch(patch.c + row * patch.c_pitch + v * kLanes, 1, 2);
    }
  }
  const Int a_step = patch.a_step;
  const Int b_pitch = patch.b_pitch;
  for (Int p = 0, depth = patch.depth; p < depth; ++p) {
    __m512 right[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      right[v] = _mm512_maskz_loadu_ps(lanes(v), patch.b + p * b_pitch + v * kLanes);
    }
#pragma GCC unroll 6
    for (int i = 0; i < kHeight; ++i) {
      const __m512 left = _mm512_set1_ps(rows[i][p * a_step]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        sums[i][v] = _mm512_fmadd_ps(left, right[v], sums[i][v]);
      }
    }
  }
  const __m512 alpha = _mm512_set1_ps(patch.alpha);
  const __m512 beta = _mm512_set1_ps(patch.beta);
  const bool adds = patch.beta != 0;
#pragma GCC unroll 6
  for (int i = 0; i < kHeight; ++i) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      if (i < patch.rows) {
        float* place = patch.c + i * patch.c_pitch + v * kLanes;
        __m512 result = sums[i][v] * alpha;
        if (adds) {
          result = _mm512_fmadd_ps(beta, _mm512_maskz_loadu_ps(lanes(v), place), result);
        }
        _mm512_mask_storeu_ps(place, lanes(v), result);
      }
    }
  }
}
// NOLINTEND(modernize-avoid-c-arrays)

template <int kHeight>
constexpr std::array kOfHeight{multiply_patch<kHeight, 1>, multiply_patch<kHeight, 2>,
                               multiply_patch<kHeight, 3>, multiply_patch<kHeight, 4>};
constexpr std::array kKernels{kOfHeight<2>, kOfHeight<4>, kOfHeight<6>};

float* at(const GemmMatrix& matrix, Int row, Int column) {
  return static_cast<float*>(matrix.data) + row * matrix.row_stride + column * matrix.column_stride;
}

GemmMatrix from(const GemmMatrix& matrix, Int row, Int column) {
  return {at(matrix, row, column), matrix.row_stride, matrix.column_stride};
}

Place place_of(const GemmMatrix& matrix) {
  constexpr Int kSize = sizeof(float);
  return {static_cast<std::byte*>(matrix.data), matrix.column_stride * kSize,
          matrix.row_stride * kSize};
}

/// Into panels, each of which has its rows one after another.
[[gnu::target("avx512f")]] void pack_right(float* target, const GemmMatrix& b, Int depth,
                                           Int width) {
  const Int whole = b.column_stride == 1 ? width / kPanel * kPanel : 0;
  for (Int p = 0; p < depth; ++p) {
    for (Int j = 0; j < whole; j += kPanel) {
      std::memcpy(target + j * depth + p * kPanel, at(b, p, j), kPanel * sizeof(float));
    }
  }
  for (Int j = whole; j < width; j += kPanel) {
    move_tile(place_of({target + j * depth, kPanel, 1}), place_of(from(b, 0, j)),
              std::min(kPanel, width - j), depth, sizeof(float));
  }
}

/// Into strips of `kRows` rows, each of which has its columns one after another.
void pack_band(float* target, const GemmMatrix& a, Int depth, Int height) {
  const Int whole = height / kRows * kRows;
  for (Int p = 0; p < depth; ++p) {
    const float* column = at(a, 0, p);
    for (Int i = 0; i < whole; i += kRows) {
      __builtin_prefetch(column + kBand + i, 0, 2);
      std::memcpy(target + i * depth + p * kRows, column + i, kRows * sizeof(float));
    }
    for (Int i = whole; i < height; ++i) {
      target[whole * depth + p * kRows + i - whole] = column[i];
    }
  }
}

/// The whole of `call`, whose right factor is one block.
void multiply_block(const GemmCall& call, float alpha, float beta, Scratch& scratch) {
  // A factor is copied if its lines lie so far apart that they would fight for the cache's sets.
  const bool packs_right = call.b.column_stride != 1 || (call.b.row_stride > 64 && call.m > 12);
  const bool packs_left = call.a.row_stride == 1 && call.a.column_stride > 64;
  if (packs_right) {
    pack_right(scratch.right.data(), call.b, call.k, call.n);
  }
  for (Int i = 0; i < call.m; i += kRows) {
    if (packs_left && i % kBand == 0) {
      pack_band(scratch.left.data(), from(call.a, i, 0), call.k, std::min(kBand, call.m - i));
    }
    const GemmMatrix a =
        packs_left ? GemmMatrix{&scratch.left[i % kBand * call.k], 1, kRows} : from(call.a, i, 0);
    const Int rows = std::min(kRows, call.m - i);
    for (Int j = 0; j < call.n; j += kPanel) {
      const GemmMatrix b =
          packs_right ? GemmMatrix{&scratch.right[j * call.k], kPanel, 1} : from(call.b, 0, j);
      const Int columns = std::min(kPanel, call.n - j);
      kKernels[(rows - 1) / 2][(columns - 1) / kLanes](
          {at(a, 0, 0), a.row_stride, a.column_stride, at(b, 0, 0), b.row_stride, at(call.c, i, j),
           call.c.row_stride, rows, columns, call.k, alpha, beta});
    }
  }
}

}  // namespace

bool multiply_in_avx512(const GemmCall& call) {
  const bool is_thin = call.m < 8 || call.n < 8;
  if (simd_level() != SimdLevel::avx512 || call.c.column_stride != 1 || call.k == 0 ||
      (is_thin && !call.always_pack)) {
    return false;
  }
  thread_local const auto scratch = std::make_unique_for_overwrite<Scratch>();
  // Blocks of equal depth, so that none is too shallow to pay for a pass over the results.
  const Int blocks = (call.k + kDepth - 1) / kDepth;
  const Int depth = (call.k + blocks - 1) / blocks;
  GemmCall block = call;
  for (Int j = 0; j < call.n; j += kWidth) {
    for (Int p = 0; p < call.k; p += depth) {
      block.n = std::min(kWidth, call.n - j);
      block.k = std::min(depth, call.k - p);
      block.a = from(call.a, 0, p);
      block.b = from(call.b, p, j);
      block.c = from(call.c, 0, j);
      multiply_block(block, *static_cast<const float*>(call.alpha),
                     p == 0 ? *static_cast<const float*>(call.beta) : 1, *scratch);
    }
  }
  return true;
}

}  // namespace hr::cpu

#else

bool hr::cpu::multiply_in_avx512(const GemmCall& /*call*/) {
  return false;
}

#endif
