/// The three transforms that all the others are made of. Each is linear, and its derivative is one
/// of the three in the other direction.
#include <algorithm>
#include <cstdlib>

#include "tensor_engine/api/fft_operators.h"
#include "tensor_engine/cpu/fft/transform.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/libraries/transform.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

Int last_of(const Dims& dims) {
  return dims[dims.size() - 1];
}

void check(const Tensor& input, const Dims& dims, cpu::DTypes dtypes) {
  cpu::require_dtype("fft", input.dtype(), dtypes);
  require(!dims.empty() && std::ranges::all_of(dims,
                                               [&](Int dim) {
                                                 return dim >= 0 && dim < input.dim() &&
                                                        input.size(dim) > 0 &&
                                                        std::ranges::count(dims, dim) == 1;
                                               }),
          "fft: cannot transform the dimensions {} of the shape {}", to_string(dims),
          to_string(input.shape()));
}

/// The dimensions of a result from the outermost, as PyTorch has them: the transformed ones inside
/// the others, each group in the order of the input's strides, and a halved dimension innermost.
Dims result_order(const Tensor& input, const Dims& dims, DType dtype) {
  const auto depth = [&](Int dim) {
    const bool halved = dtype != input.dtype() && dim == last_of(dims);
    return std::tuple(std::ranges::count(dims, dim) + (halved ? 1 : 0),
                      -std::abs(input.stride(dim)), dim);
  };
  Dims order;
  for (Int dim = 0; dim < input.dim(); ++dim) {
    order.push_back(dim);
  }
  std::sort(order.begin(), order.end(), [&](Int a, Int b) { return depth(a) < depth(b); });
  return order;
}

Tensor allocate_result(const Tensor& input, const Dims& dims, Int last_size, DType dtype) {
  Dims shape = input.shape();
  shape[last_of(dims)] = last_size;
  const Dims order = result_order(input, dims, dtype);
  Dims sizes;
  Dims back = order;
  for (std::size_t i = 0; i < order.size(); ++i) {
    sizes.push_back(shape[order[i]]);
    back[order[i]] = static_cast<Int>(i);
  }
  return permute(allocate(sizes, dtype), back);
}

/// From real or complex numbers to complex ones.
Tensor spectrum(const Tensor& input, const Dims& dims, bool inverse, double scale) {
  const Int size = input.size(last_of(dims));
  Tensor result = allocate_result(input, dims, is_complex(input.dtype()) ? size : size / 2 + 1,
                                  complex_dtype(input.dtype()));
  if (input.device().is_cpu()) {
    cpu::transform_lines(result, input, last_of(dims), inverse, scale);
    for (const Int dim : dims.without(dims.size() - 1)) {
      cpu::transform_lines(result, result, dim, inverse, 1);
    }
    return result;
  }
  const Dims order = result_order(input, dims, result.dtype());
  const Int rank = std::min(std::ssize(dims), cuda::kMostTransformed);
  // The inverse of real numbers is the conjugate of their transform.
  const bool conjugated = inverse && !is_complex(input.dtype());
  cuda::transform(result.permute(order), input.permute(order), rank, inverse && !conjugated);
  if (conjugated) {
    neg_(imag(result));
  }
  if (const Dims rest(std::span(order.end() - dims.size(), order.end() - rank)); !rest.empty()) {
    copy_(result, spectrum(result, rest, inverse, 1));
  }
  return scale == 1 ? result : mul_(result, scale);
}

Tensor complex_to_real(const Tensor& input, const Dims& dims, Int n, bool inverse, double scale) {
  check(input, dims, cpu::kComplexes);
  require(n > 0 && input.size(last_of(dims)) == n / 2 + 1,
          "fft: {} frequencies do not make {} real points", input.size(last_of(dims)), n);
  Tensor result = allocate_result(input, dims, n, real_dtype(input.dtype()));
  const Dims others = dims.without(dims.size() - 1);
  const Tensor lines = others.empty() ? input : spectrum(input, others, inverse, 1);
  if (input.device().is_cpu()) {
    cpu::transform_lines(result, lines, last_of(dims), inverse, scale);
    return result;
  }
  const Dims order = result_order(input, dims, result.dtype());
  const Tensor own = clone(lines.permute(order), MemoryFormat::contiguous);
  if (!inverse) {
    neg_(imag(own));
  }
  // cuFFT leaves the result undefined unless the frequencies 0 and n / 2 are real.
  zero_(slice(imag(own), -1, 0, n / 2 + 1, n % 2 == 0 ? n / 2 : n));
  cuda::transform(result.permute(order), own, 1, true);
  return scale == 1 ? result : mul_(result, scale);
}

/// How often each kept frequency occurs in the whole spectrum of `n` points, along `dim`.
Tensor occurrences(const Tensor& like, Int dim, Int n) {
  const Tensor counts = ones({n / 2 + 1}, {real_dtype(like.dtype()), like.device()});
  fill_(slice(counts, 0, 1, (n + 1) / 2), 2);
  Dims shape{n / 2 + 1};
  for (Int i = dim + 1; i < like.dim(); ++i) {
    shape.push_back(1);
  }
  return view(counts, shape);
}

const Definitions kDefinitions([] {
  define("_fft_c2c(Tensor input, int[] dims, bool inverse, float scale)",
         "`scale` times the transform of complex numbers.")
      .kernel([](const Tensor& input, const Dims& dims, bool inverse, double scale) {
        check(input, dims, cpu::kComplexes);
        return spectrum(input, dims, inverse, scale);
      })
      .anywhere()
      .derivative("input: dims, inverse, scale",
                  [](const Tensor& grad, const Dims& dims, bool inverse, double scale) {
                    return _fft_c2c(grad, dims, !inverse, scale);
                  });

  define("_fft_r2c(Tensor input, int[] dims, bool inverse, float scale)",
         "`scale` times the transform of real numbers, with half of the last of `dims`.")
      .kernel([](const Tensor& input, const Dims& dims, bool inverse, double scale) {
        check(input, dims, cpu::kFloats);
        return spectrum(input, dims, inverse, scale);
      })
      .anywhere()
      .derivative(
          "input: input.shape, dims, inverse, scale",
          [](const Tensor& grad, const Dims& shape, const Dims& dims, bool inverse, double scale) {
            const Int n = shape[last_of(dims)];
            return _fft_c2r(grad * reciprocal(occurrences(grad, last_of(dims), n)), dims, n,
                            !inverse, scale);
          });

  define("_fft_c2r(Tensor input, int[] dims, int n, bool inverse, float scale)",
         "`scale` times the transform of a Hermitian tensor, from half of the last of `dims`.")
      .kernel(complex_to_real)
      .anywhere()
      .derivative("input: dims, n, inverse, scale", [](const Tensor& grad, const Dims& dims, Int n,
                                                       bool inverse, double scale) {
        return _fft_r2c(grad, dims, !inverse, scale) * occurrences(grad, last_of(dims), n);
      });
});

}  // namespace
}  // namespace hr::ops
