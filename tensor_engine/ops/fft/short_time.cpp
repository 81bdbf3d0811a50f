/// The short-time Fourier transform, its inverse, and their windows.
#include <algorithm>
#include <functional>
#include <numbers>

#include "tensor_engine/api/fft_operators.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using MaybeInt = std::optional<Int>;
using MaybeBool = std::optional<bool>;
using std::numbers::pi;

/// How a signal is cut into frames.
struct Framing {
  Framing(std::string_view name, Int n_fft, MaybeInt hop_length, MaybeInt win_length,
          const Tensor& given, const Tensor& input)
      : hop(hop_length.value_or(n_fft / 4)), width(win_length.value_or(n_fft)) {
    require(n_fft > 0 && hop > 0, "{}: n_fft and hop_length must be positive, but are {} and {}",
            name, n_fft, hop);
    require(width > 0 && width <= n_fft, "{}: win_length must be from 1 to n_fft = {}, but is {}",
            name, n_fft, width);
    window = given.defined() ? given : ones({width}, {real_dtype(input.dtype()), input.device()});
    require(window.shape() == Dims{width}, "{}: the window has shape {}, but win_length is {}",
            name, to_string(window.shape()), width);
    margins = {(n_fft - width) / 2, n_fft - width - (n_fft - width) / 2};
    window = constant_pad_nd(window, margins);
  }

  Int hop;
  Int width;

  /// The zeros before and after the window, which make it as long as a frame.
  Dims margins;
  Tensor window;
};

std::string norm_of(bool normalized) {
  return normalized ? "ortho" : "backward";
}

Tensor short_time(const Tensor& self, Int n_fft, MaybeInt hop_length, MaybeInt win_length,
                  const Tensor& window, bool center, const std::string& pad_mode, bool normalized,
                  MaybeBool onesided, MaybeBool return_complex, MaybeBool align_to_window) {
  require(!is_integral(self.dtype()) && (self.dim() == 1 || self.dim() == 2),
          "stft takes a floating or complex signal or a batch of them, not {} of shape {}",
          name_of(self.dtype()), to_string(self.shape()));
  const bool whole = is_complex(self.dtype()) || (window.defined() && is_complex(window.dtype()));
  require(whole || return_complex.has_value(),
          "stft: a real signal needs return_complex=True, or False for pairs of parts");
  require(!whole || onesided != true, "stft: a complex signal or window has no onesided spectrum");
  require(!center || !align_to_window, "stft: align_to_window needs center=False");
  const Framing framing("stft", n_fft, hop_length, win_length, window, self);
  Tensor signal = self;
  if (center) {
    signal = squeeze(pad(unsqueeze(self, 0), {n_fft / 2, n_fft / 2}, pad_mode), 0);
  }
  require(n_fft <= signal.size(-1), "stft: the signal has {} samples, fewer than n_fft = {}",
          signal.size(-1), n_fft);
  if (align_to_window == true) {
    signal = constant_pad_nd(signal, framing.margins);
  }
  const Tensor frames =
      unfold(signal, -1, n_fft, std::min(framing.hop, signal.size(-1))) * framing.window;
  const auto transform = onesided.value_or(!whole) ? fft::rfft : fft::fft;
  const Tensor spectra = transpose(transform(frames, {}, -1, norm_of(normalized)), -1, -2);
  return return_complex.value_or(true) ? spectra : view_as_real(spectra);
}

/// Sums frames of shape [batch, count, width], each `hop` after the one before.
Tensor overlap_add(const Tensor& frames, Int hop) {
  const Int length = frames.size(2) + hop * (frames.size(1) - 1);
  return _spread(frames, {frames.size(0), length}, {length, hop, 1}, 0);
}

Tensor inverse_short_time(const Tensor& self, Int n_fft, MaybeInt hop_length, MaybeInt win_length,
                          const Tensor& window, bool center, bool normalized, MaybeBool onesided,
                          MaybeInt length, bool return_complex) {
  if (!is_complex(self.dtype())) {
    throw TypeError(fmt::format("istft takes complex spectra, not {}", name_of(self.dtype())));
  }
  require((self.dim() == 2 || self.dim() == 3) && self.numel() > 0,
          "istft takes [frequencies, frames] or a batch of them, not the shape {}",
          to_string(self.shape()));
  const bool halved = onesided.value_or(self.size(-2) != n_fft);
  const Int frequencies = halved ? n_fft / 2 + 1 : n_fft;
  require(self.size(-2) == frequencies, "istft: n_fft = {} makes {} frequencies, but there are {}",
          n_fft, frequencies, self.size(-2));
  const Framing framing("istft", n_fft, hop_length, win_length, window, self);
  require(framing.hop <= framing.width, "istft: hop_length = {} leaves gaps after win_length = {}",
          framing.hop, framing.width);
  require(return_complex ? !halved : !is_complex(framing.window.dtype()),
          "istft: a complex window needs return_complex=True, and that a two-sided spectrum");
  require(length.value_or(1) > 0, "istft: length must be positive, but is {}", length.value_or(1));

  const Tensor spectra = transpose(self.dim() == 2 ? unsqueeze(self, 0) : self, 1, 2);
  const auto transform = return_complex ? fft::ifft : fft::irfft;
  const Tensor sums =
      overlap_add(transform(spectra, n_fft, -1, norm_of(normalized)) * framing.window, framing.hop);
  const Tensor weights =
      overlap_add(expand(square(framing.window), {1, spectra.size(1), n_fft}), framing.hop);
  const Int start = center ? n_fft / 2 : 0;
  const Int wanted = length.value_or(sums.size(1) - 2 * start);
  const Int known = std::min(wanted, sums.size(1) - start);
  const Tensor divisor = narrow(weights, 1, start, known);
  require(!any(abs(divisor) < 1e-11).item().to_bool(),
          "istft: the windows give some sample no weight, so it cannot be recovered. Use "
          "center=True, a shorter hop_length or a window without zeros.");
  const Tensor signal =
      constant_pad_nd(narrow(sums, 1, start, known) / divisor, {0, wanted - known});
  return self.dim() == 2 ? squeeze(signal, 0) : signal;
}

/// `shape` is given float64 places from -1 to 1.
Tensor window_of(std::string_view name, Int length, bool periodic, const TensorOptions& options,
                 const std::function<Tensor(const Tensor&)>& shape) {
  const DType dtype = options.dtype.value_or(get_default_dtype());
  require(length >= 0, "{}: window_length must not be negative, but is {}", name, length);
  require(is_floating(dtype), "{}: a window is floating, not {}", name, name_of(dtype));
  if (length <= 1) {
    return ones({length}, {dtype, options.device});
  }
  const double half = static_cast<double>(periodic ? length : length - 1) / 2;
  return to(shape((arange(length, {DType::float64, options.device}) - half) / half), dtype);
}

const Definitions kDefinitions([] {
  define(
      "stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? "
      "window=None, bool center=True, str pad_mode='reflect', bool normalized=False, bool? "
      "onesided=None, bool? return_complex=None, bool? align_to_window=None)",
      "The spectra of a signal's overlapping frames, as [..., frequencies, frames].")
      .composite(short_time)
      .autocast(Precision::single);

  define(
      "istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? "
      "window=None, bool center=True, bool normalized=False, bool? onesided=None, int? "
      "length=None, bool return_complex=False)",
      "The signal whose `stft` is nearest to `self`.")
      .composite(inverse_short_time);

  define("hann_window(int window_length, bool periodic=True, Options options)",
         "The raised cosine that falls to zero.")
      .composite([](Int length, bool periodic, const TensorOptions& options) {
        return window_of("hann_window", length, periodic, options,
                         [](const Tensor& x) { return 0.5 + 0.5 * cos(x * pi); });
      });

  define(
      "hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, "
      "Options options)",
      "The raised cosine that falls to `alpha - beta`.")
      .composite(
          [](Int length, bool periodic, double alpha, double beta, const TensorOptions& options) {
            return window_of("hamming_window", length, periodic, options,
                             [&](const Tensor& x) { return alpha + beta * cos(x * pi); });
          });

  define("blackman_window(int window_length, bool periodic=True, Options options)",
         "Blackman's window of two cosines.")
      .composite([](Int length, bool periodic, const TensorOptions& options) {
        return window_of("blackman_window", length, periodic, options, [](const Tensor& x) {
          return 0.42 + 0.5 * cos(x * pi) + 0.08 * cos(x * (2 * pi));
        });
      });

  define("bartlett_window(int window_length, bool periodic=True, Options options)",
         "The triangular window.")
      .composite([](Int length, bool periodic, const TensorOptions& options) {
        return window_of("bartlett_window", length, periodic, options,
                         [](const Tensor& x) { return 1 - abs(x); });
      });

  define("kaiser_window(int window_length, bool periodic=True, float beta=12.0, Options options)",
         "Kaiser's window, which a larger `beta` makes narrower.")
      .composite([](Int length, bool periodic, double beta, const TensorOptions& options) {
        return window_of("kaiser_window", length, periodic, options, [&](const Tensor& x) {
          // The scaled function, since i0 itself overflows.
          const Tensor peak = new_full(x, Dims(), std::abs(beta));
          const Tensor place = peak * sqrt(1 - square(x));
          return i0e(place) / i0e(peak) * exp(place - peak);
        });
      });
});

}  // namespace
}  // namespace hr::ops
