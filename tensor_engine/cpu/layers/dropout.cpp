#include "tensor_engine/cpu/layers/dropout.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/reduce/random_kernels.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/layer_math.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// Each element takes half a word.
constexpr Int kBlock = 1024;

template <class T>
void scale_block(T* target, const T* source, const std::uint64_t* words, Int count,
                 std::uint32_t least, T scale) {
  HR_INDEPENDENT
  for (Int i = 0; i < count; ++i) {
    std::uint32_t draw = 0;
    std::memcpy(&draw, reinterpret_cast<const std::byte*>(words) + 4 * i, 4);
    target[i] = source[i] * math::pick(draw >= least, scale, T{});
  }
}

template <class T>
void drop(const Dropout& dropout, T* target, const T* source, Int first, Int count) {
  const std::uint32_t least = dropout.least();
  const auto scale = static_cast<T>(dropout.scale());
  const auto block = at_best_level<scale_block<T>>();
  alignas(64) std::array<std::uint64_t, kBlock / 2> words;
  for (Int done = 0; done < count; done += kBlock) {
    const Int size = std::min(kBlock, count - done);
    philox_words(words.data(), dropout.key, (first + done) / 2,
                 pieces_of(size, 2 * kWordGroup) * kWordGroup);
    block(target + done, source + done, words.data(), size, least, scale);
  }
}

}  // namespace

std::uint32_t Dropout::least() const {
  return static_cast<std::uint32_t>(std::min(std::round(probability * 0x1p32), 0x1p32 - 1));
}

void Dropout::apply(float* target, const float* source, Int first, Int count) const {
  drop(*this, target, source, first, count);
}

void Dropout::apply(double* target, const double* source, Int first, Int count) const {
  drop(*this, target, source, first, count);
}

void Dropout::apply(const Tensor& target, const Tensor& source) const {
  switch_dtype<kFloats>("dropout", source.dtype(), [&]<class T>(T) {
    parallel_for(pieces_of(source.numel(), kBlock), grain_for(2 * kBlock), [&](Int begin, Int end) {
      const Int first = begin * kBlock;
      apply(target.data<T>() + first, source.data<T>() + first, first,
            std::min(end * kBlock, source.numel()) - first);
    });
  });
}

}  // namespace hr::cpu
