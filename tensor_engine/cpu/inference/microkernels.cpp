#include "tensor_engine/cpu/inference/microkernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstring>

#include "tensor_engine/cpu/simd.h"

// Highway 1.0 has no product of bytes, so each kind of arithmetic is one instruction by its name.

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using Reals8 [[gnu::vector_size(32)]] = float;
using Integers8 [[gnu::vector_size(32)]] = std::int32_t;

template <class T>
[[gnu::always_inline]] inline T word_at(const std::byte* place) {
  T word;
  std::memcpy(&word, place, sizeof(T));
  return word;
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vectors' attributes.
template <class Arithmetic, int kRows, int kVectors>
[[gnu::always_inline]] inline void multiply(const Strip& strip) {
  using Vector = typename Arithmetic::Vector;
  Vector sums[kRows * kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i] = Vector{};
  }
  const std::byte* panel = strip.panel;
  std::uintptr_t ahead = strip.ahead;
  const std::uintptr_t ahead_step = strip.ahead_step;
  const Int length = strip.steps * kWordSize;
  for (const Int run : strip.runs) {
    for (Int place = run; place < run + length; place += kWordSize) {
      for (int line = 0; line < kVectors / 2; ++line) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the weights.
        __builtin_prefetch(reinterpret_cast<const void*>(ahead + line * kLine), 0, 2);
      }
      ahead += ahead_step;
      Vector weights[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        Arithmetic::load(weights[v], panel + v * sizeof(Vector));
      }
      panel += kVectors * sizeof(Vector);
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        Arithmetic::step(sums[i], strip.rows[i / kVectors] + place, weights[i % kVectors]);
      }
    }
  }
  std::byte* const target = strip.sums;
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const Vector sum = sums[i];
    std::memcpy(target + i * sizeof(Vector), &sum, sizeof(Vector));
  }
}
// NOLINTEND(modernize-avoid-c-arrays)

#define HR_ARITHMETIC(Name, VectorType, ...)                                 \
  using Vector = VectorType;                                                 \
  [[__VA_ARGS__]] static void load(Vector& vector, const std::byte* place) { \
    Vector loaded;                                                           \
    std::memcpy(&loaded, place, sizeof(Vector));                             \
    vector = loaded;                                                         \
  }                                                                          \
  template <int kRows, int kVectors>                                         \
  [[gnu::flatten, __VA_ARGS__]] static void run(const Strip& strip) {        \
    multiply<Name, kRows, kVectors>(strip);                                  \
  }

struct PlainReals {
  HR_ARITHMETIC(PlainReals, Reals8, gnu::hot)
  static void step(Vector& sum, const std::byte* word, const Vector& weights) {
    sum += weights * word_at<float>(word);
  }
};

struct PlainShorts {
  HR_ARITHMETIC(PlainShorts, Integers8, gnu::hot)
  static void step(Vector& sum, const std::byte* word, const Vector& weights) {
    const std::int32_t first = word_at<std::int16_t>(word);
    const std::int32_t second = word_at<std::int16_t>(word + 2);
    sum += ((weights << 16) >> 16) * first + (weights >> 16) * second;
  }
};

#ifdef __x86_64__
#define HR_AVX2 gnu::target("avx2,fma")
#define HR_AVX512 gnu::target("avx512f,avx512bw")
#define HR_VNNI gnu::target("avx512f,avx512bw,avx512vnni")

struct Avx2Reals {
  HR_ARITHMETIC(Avx2Reals, __m256, HR_AVX2)
  [[HR_AVX2]] static void step(Vector& sum, const std::byte* word, const Vector& weights) {
    sum = _mm256_fmadd_ps(_mm256_set1_ps(word_at<float>(word)), weights, sum);
  }
};

struct Avx2Shorts {
  HR_ARITHMETIC(Avx2Shorts, Integers8, HR_AVX2)
  [[HR_AVX2]] static void step(Vector& sum, const std::byte* word, const Vector& weights) {
    sum += Vector(_mm256_madd_epi16(_mm256_set1_epi32(word_at<int>(word)), __m256i(weights)));
  }
};

using Integers16 [[gnu::vector_size(64)]] = std::int32_t;

struct Avx512Reals {
  HR_ARITHMETIC(Avx512Reals, __m512, HR_AVX512)
  [[HR_AVX512]] static void step(Vector& sum, const std::byte* word, const Vector& weights) {
    sum = _mm512_fmadd_ps(_mm512_set1_ps(word_at<float>(word)), weights, sum);
  }
};

struct Avx512Shorts {
  HR_ARITHMETIC(Avx512Shorts, Integers16, HR_AVX512)
  [[HR_AVX512]] static void step(Vector& sum, const std::byte* word, const Vector& weights) {
    sum += Vector(_mm512_madd_epi16(_mm512_set1_epi32(word_at<int>(word)), __m512i(weights)));
  }
};

struct Avx512Bytes {
  HR_ARITHMETIC(Avx512Bytes, Integers16, HR_VNNI)
  [[HR_VNNI]] static void step(Vector& sum, const std::byte* word, const Vector& weights) {
    sum = Vector(
        _mm512_dpbusd_epi32(__m512i(sum), _mm512_set1_epi32(word_at<int>(word)), __m512i(weights)));
  }
};
#endif

template <class Arithmetic, int kVectors>
constexpr Microkernel kKernel{
    kVectors * sizeof(typename Arithmetic::Vector) / kWordSize,
    {Arithmetic::template run<2, kVectors>, Arithmetic::template run<4, kVectors>,
     Arithmetic::template run<6, kVectors>}};

/// The wide one, unless half of its last panel would be empty and that is much of the work.
template <class Arithmetic>
const Microkernel& wide_or_narrow(Int channels) {
  const bool wastes = channels < 256 && (channels - 1) % kWidestPanel < kWidestPanel / 2;
  return wastes ? kKernel<Arithmetic, 2> : kKernel<Arithmetic, 4>;
}

}  // namespace

bool multiplies_bytes() {
#ifdef __x86_64__
  return simd_level() == SimdLevel::avx512 && __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

const Microkernel& microkernel_for(Word word, [[maybe_unused]] Int channels) {
#ifdef __x86_64__
  if (simd_level() == SimdLevel::avx512) {
    return word == Word::real     ? wide_or_narrow<Avx512Reals>(channels)
           : word == Word::shorts ? wide_or_narrow<Avx512Shorts>(channels)
                                  : wide_or_narrow<Avx512Bytes>(channels);
  }
  if (simd_level() == SimdLevel::avx2) {
    return word == Word::real ? kKernel<Avx2Reals, 2> : kKernel<Avx2Shorts, 2>;
  }
#endif
  return word == Word::real ? kKernel<PlainReals, 2> : kKernel<PlainShorts, 2>;
}

}  // namespace hr::cpu
