/// The functions of `fft`: their sizes, dimensions and norms.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tensor_engine/api/fft_operators.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using MaybeDims = std::optional<Dims>;
using Norm = std::optional<std::string>;

enum class Numbers : std::uint8_t { complex, from_real, to_real };

struct Direction {
  Numbers numbers;
  bool inverse;
};

/// Counted from the front. If none are given, the last `count`.
Dims chosen_dims(std::string_view name, const Tensor& input, const MaybeDims& given, Int count) {
  Dims dims;
  if (!given) {
    require(count <= input.dim(), "{}: s has {} sizes, but the input has {} dimensions", name,
            count, input.dim());
    for (Int dim = input.dim() - count; dim < input.dim(); ++dim) {
      dims.push_back(dim);
    }
    return dims;
  }
  for (const Int dim : *given) {
    if (input.dim() == 0) {
      throw std::out_of_range(fmt::format("{}: the input has no dimensions", name));
    }
    dims.push_back(wrap_dim(dim, input.dim()));
    require(std::ranges::count(dims, wrap_dim(dim, input.dim())) == 1,
            "{}: dim {} names a dimension twice", name, to_string(*given));
  }
  return dims;
}

double scale_for(std::string_view name, const Norm& norm, bool inverse, double points) {
  if (norm == "ortho") {
    return 1 / std::sqrt(points);
  }
  require(!norm || norm == "backward" || norm == "forward",
          "{}: norm must be 'backward', 'forward' or 'ortho', not {}", name,
          quote(norm.value_or("")));
  return (norm == "forward") != inverse ? 1 / points : 1;
}

/// Cut, or padded with zeros, at the end.
Tensor resized(const Tensor& input, Int dim, Int size) {
  if (size <= input.size(dim)) {
    return size == input.size(dim) ? input : narrow(input, dim, 0, size);
  }
  Dims widths{0, size - input.size(dim)};
  for (Int later = dim + 1; later < input.dim(); ++later) {
    widths = widths.prepended(0).prepended(0);
  }
  return constant_pad_nd(input, widths);
}

/// A size of -1 is the input's own.
Tensor transformed(std::string_view name, Direction direction, Tensor input, const MaybeDims& sizes,
                   const MaybeDims& given, const Norm& norm) {
  const auto [numbers, inverse] = direction;
  if (numbers == Numbers::from_real && is_complex(input.dtype())) {
    throw TypeError(fmt::format("{} takes real numbers, not {}", name, name_of(input.dtype())));
  }
  const Dims dims =
      chosen_dims(name, input, given, sizes ? static_cast<Int>(sizes->size()) : input.dim());
  require(!sizes || sizes->size() == dims.size(), "{}: s and dim differ in length: {} and {}", name,
          to_string(sizes.value_or(Dims())), to_string(dims));
  require(numbers == Numbers::complex || !dims.empty(), "{} needs a dimension to transform", name);
  const DType dtype =
      cpu::compute_dtype(is_integral(input.dtype()) ? get_default_dtype() : input.dtype());
  input = to(input, numbers == Numbers::from_real ? dtype : complex_dtype(dtype));
  double points = 1;
  Int n = 0;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const bool halved = numbers == Numbers::to_real && i + 1 == dims.size();
    const Int own = halved ? 2 * (input.size(dims[i]) - 1) : input.size(dims[i]);
    n = sizes && (*sizes)[i] != -1 ? (*sizes)[i] : own;
    require(n > 0, "{}: dimension {} must have at least one point, not {}", name, dims[i], n);
    input = resized(input, dims[i], halved ? n / 2 + 1 : n);
    points *= static_cast<double>(n);
  }
  const double scale = scale_for(name, norm, inverse, points);
  if (numbers == Numbers::complex) {
    return dims.empty() ? clone(input) : _fft_c2c(input, dims, inverse, scale);
  }
  return numbers == Numbers::from_real ? _fft_r2c(input, dims, inverse, scale)
                                       : _fft_c2r(input, dims, n, inverse, scale);
}

void define_1d(std::string_view schema, std::string_view summary, Direction direction) {
  const std::string_view name = schema.substr(0, schema.find('('));
  define(schema, summary)
      .autocast(Precision::single)
      .composite(
          [name, direction](const Tensor& input, std::optional<Int> n, Int dim, const Norm& norm) {
            require(n != -1, "{}: n must be positive, not -1", name);
            return transformed(name, direction, input, Dims{n.value_or(-1)}, Dims{dim}, norm);
          });
}

/// `Given` is the type of the parameter `dim`.
template <class Given>
void define_nd(std::string_view schema, std::string_view summary, Direction direction) {
  const std::string_view name = schema.substr(0, schema.find('('));
  define(schema, summary)
      .autocast(Precision::single)
      .composite([name, direction](const Tensor& input, const MaybeDims& s, const Given& dim,
                                   const Norm& norm) {
        return transformed(name, direction, input, s, dim, norm);
      });
}

Tensor shifted(const Tensor& input, const MaybeDims& given, bool back) {
  Dims dims = given.value_or(Dims());
  for (Int dim = 0; !given && dim < input.dim(); ++dim) {
    dims.push_back(dim);
  }
  Dims shifts;
  for (const Int dim : dims) {
    shifts.push_back((input.size(dim) + (back ? 1 : 0)) / 2);
  }
  return dims.empty() ? clone(input) : roll(input, shifts, dims);
}

Tensor frequencies(std::string_view name, Int n, double spacing, const TensorOptions& options,
                   bool onesided) {
  const DType dtype = options.dtype.value_or(get_default_dtype());
  require(n >= 0, "{}: n must not be negative, but is {}", name, n);
  require(!is_integral(dtype), "{}: frequencies cannot be {}", name, name_of(dtype));
  const Tensor cycles = arange(onesided ? n / 2 + 1 : n, {DType::float64, options.device});
  if (!onesided) {
    sub_(slice(cycles, 0, n - n / 2), n);
  }
  return to(cycles * (1 / (static_cast<double>(n) * spacing)), dtype);
}

const Definitions kDefinitions([] {
  define_1d("fft.fft(Tensor input, int? n=None, int dim=-1, str? norm=None)",
            "The Fourier transform.", {Numbers::complex, false});
  define_1d("fft.ifft(Tensor input, int? n=None, int dim=-1, str? norm=None)",
            "The inverse of `fft`.", {Numbers::complex, true});
  define_1d("fft.rfft(Tensor input, int? n=None, int dim=-1, str? norm=None)",
            "The Fourier transform of real numbers, without the negative frequencies.",
            {Numbers::from_real, false});
  define_1d("fft.irfft(Tensor input, int? n=None, int dim=-1, str? norm=None)",
            "The inverse of `rfft`.", {Numbers::to_real, true});
  define_1d("fft.hfft(Tensor input, int? n=None, int dim=-1, str? norm=None)",
            "The real Fourier transform of a Hermitian signal, from its first half.",
            {Numbers::to_real, false});
  define_1d("fft.ihfft(Tensor input, int? n=None, int dim=-1, str? norm=None)",
            "The inverse of `hfft`.", {Numbers::from_real, true});

  define_nd<Dims>("fft.fft2(Tensor input, int[]? s=None, int[] dim=[-2, -1], str? norm=None)",
                  "The 2-D Fourier transform.", {Numbers::complex, false});
  define_nd<Dims>("fft.ifft2(Tensor input, int[]? s=None, int[] dim=[-2, -1], str? norm=None)",
                  "The inverse of `fft2`.", {Numbers::complex, true});
  define_nd<Dims>("fft.rfft2(Tensor input, int[]? s=None, int[] dim=[-2, -1], str? norm=None)",
                  "The 2-D Fourier transform of real numbers, without the negative frequencies.",
                  {Numbers::from_real, false});
  define_nd<Dims>("fft.irfft2(Tensor input, int[]? s=None, int[] dim=[-2, -1], str? norm=None)",
                  "The inverse of `rfft2`.", {Numbers::to_real, true});
  define_nd<Dims>("fft.hfft2(Tensor input, int[]? s=None, int[] dim=[-2, -1], str? norm=None)",
                  "The real 2-D Fourier transform of a Hermitian signal, from its first half.",
                  {Numbers::to_real, false});
  define_nd<Dims>("fft.ihfft2(Tensor input, int[]? s=None, int[] dim=[-2, -1], str? norm=None)",
                  "The inverse of `hfft2`.", {Numbers::from_real, true});

  define_nd<MaybeDims>("fft.fftn(Tensor input, int[]? s=None, int[]? dim=None, str? norm=None)",
                       "The N-D Fourier transform.", {Numbers::complex, false});
  define_nd<MaybeDims>("fft.ifftn(Tensor input, int[]? s=None, int[]? dim=None, str? norm=None)",
                       "The inverse of `fftn`.", {Numbers::complex, true});
  define_nd<MaybeDims>(
      "fft.rfftn(Tensor input, int[]? s=None, int[]? dim=None, str? norm=None)",
      "The N-D Fourier transform of real numbers, without the negative frequencies.",
      {Numbers::from_real, false});
  define_nd<MaybeDims>("fft.irfftn(Tensor input, int[]? s=None, int[]? dim=None, str? norm=None)",
                       "The inverse of `rfftn`.", {Numbers::to_real, true});
  define_nd<MaybeDims>("fft.hfftn(Tensor input, int[]? s=None, int[]? dim=None, str? norm=None)",
                       "The real N-D Fourier transform of a Hermitian signal, from its first half.",
                       {Numbers::to_real, false});
  define_nd<MaybeDims>("fft.ihfftn(Tensor input, int[]? s=None, int[]? dim=None, str? norm=None)",
                       "The inverse of `hfftn`.", {Numbers::from_real, true});
});

const Definitions kHelpers([] {
  define("fft.fftshift(Tensor input, int[]? dim=None)", "With the zero frequency in the middle.")
      .composite(
          [](const Tensor& input, const MaybeDims& dim) { return shifted(input, dim, false); });

  define("fft.ifftshift(Tensor input, int[]? dim=None)", "The inverse of `fftshift`.")
      .composite(
          [](const Tensor& input, const MaybeDims& dim) { return shifted(input, dim, true); });

  define("fft.fftfreq(int n, float d=1.0, Options options)",
         "The frequencies of `fft`, for `n` samples that are `d` apart.")
      .composite([](Int n, double d, const TensorOptions& options) {
        return frequencies("fft.fftfreq", n, d, options, false);
      });

  define("fft.rfftfreq(int n, float d=1.0, Options options)",
         "The frequencies of `rfft`, for `n` samples that are `d` apart.")
      .composite([](Int n, double d, const TensorOptions& options) {
        return frequencies("fft.rfftfreq", n, d, options, true);
      });
});

}  // namespace
}  // namespace hr::ops
