#include "tensor_engine/cpu/convolution/patches.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "tensor_engine/cpu/reduce/lines.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// The output places along one axis whose input, for one place in the kernel, is not padding.
struct Span {
  Span(const ConvolutionSizes& sizes, std::size_t axis, Int tap)
      : stride(sizes.stride[axis]),
        shift(tap * sizes.dilation[axis] - sizes.padding[axis]),
        begin(pieces_of(std::max<Int>(-shift, 0), stride)),
        end(std::min(sizes.output[axis],
                     pieces_of(std::max<Int>(sizes.input[axis] - shift, 0), stride))) {}

  Int input(Int output) const { return output * stride + shift; }

  Int stride;
  Int shift;
  Int begin;
  Int end;
};

/// For one plane. `visit(column, pixel)` gets the two elements that belong together.
template <class T, class Visit>
void pair_up(T* columns, T* image, const ConvolutionSizes& sizes, const Visit& visit) {
  for (Int tap = 0; tap < volume_of(sizes.kernel); ++tap) {
    const Span depth(sizes, 0, tap / sizes.kernel[2] / sizes.kernel[1]);
    const Span height(sizes, 1, tap / sizes.kernel[2] % sizes.kernel[1]);
    const Span width(sizes, 2, tap % sizes.kernel[2]);
    for (Int d = depth.begin; d < depth.end; ++d) {
      for (Int h = height.begin; h < height.end; ++h) {
        T* to = columns + ((tap * sizes.output[0] + d) * sizes.output[1] + h) * sizes.output[2];
        T* row = image + (depth.input(d) * sizes.input[1] + height.input(h)) * sizes.input[2];
        for (Int w = width.begin; w < width.end; ++w) {
          visit(to[w], row[width.input(w)]);
        }
      }
    }
  }
}

template <bool kFolds>
void move_patches(const Tensor& columns, const Tensor& images, const ConvolutionSizes& sizes) {
  constexpr DTypes kMoved = set_of(DType::int64) | kFloats | kComplexes;
  const Int plane = volume_of(sizes.input);
  const Int block = volume_of(sizes.kernel) * volume_of(sizes.output);
  const Int planes = plane > 0 ? images.numel() / plane : block > 0 ? columns.numel() / block : 0;
  switch_dtype<kMoved>("unfold", images.dtype(), [&]<class Given>(Given) {
    // Integers wrap around, which only unsigned ones may do.
    using T = std::conditional_t<std::is_integral_v<Given>, std::uint64_t, Given>;
    parallel_for(planes, grain_for(block), [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) {
        T* const column = reinterpret_cast<T*>(columns.raw_data()) + i * block;
        T* const image = reinterpret_cast<T*>(images.raw_data()) + i * plane;
        if constexpr (kFolds) {
          std::fill_n(image, plane, T{});
          pair_up(column, image, sizes, [](const T& from, T& to) { to += from; });
        } else {
          std::fill_n(column, block, T{});
          pair_up(column, image, sizes, [](T& to, const T& from) { to = from; });
        }
      }
    });
  });
}

}  // namespace

void unfold_patches(const Tensor& columns, const Tensor& images, const ConvolutionSizes& sizes) {
  move_patches<false>(columns, images, sizes);
}

void fold_patches(const Tensor& images, const Tensor& columns, const ConvolutionSizes& sizes) {
  move_patches<true>(columns, images, sizes);
}

Axes axes_of(const Dims& list, std::size_t first, Int rest) {
  Axes axes{rest, rest, rest};
  std::copy_backward(list.begin() + first, list.end(), axes.end());
  return axes;
}

}  // namespace hr::cpu
