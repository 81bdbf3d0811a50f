#include "datapipes/transforms/spectrogram.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "base/error.h"
#include "base/fourier.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/transforms/arguments.h"
#include "tensor_engine/core/promotion.h"
#include "value/object.h"

namespace hr::transforms {
namespace {

using Int = std::int64_t;
using Complex = std::complex<double>;

/// Of a frame, a hop, the padding and the number of filters.
constexpr Int kLargest = Int{1} << 24;

void check_count(std::string_view name, Int count, Int least, Int most = kLargest) {
  require(count >= least && count <= most,
          fmt::format("{} must be from {} to {}, not {}", name, least, most, count));
}

Tensor floats_in(std::string_view who, const Value& given) {
  const Value value = lowered(given);
  if (value.kind() != Value::Kind::tensor || value.as_tensor().dim() == 0 ||
      (value.as_tensor().dtype() != DType::float32 &&
       value.as_tensor().dtype() != DType::float64)) {
    throw TypeError(
        fmt::format("{} takes a float32 or float64 tensor with dimensions, such as audio after "
                    "decode(), and not {}",
                    who, given.describe()));
  }
  return value.as_tensor().contiguous();
}

/// The weights of a run of frequencies.
struct Filter {
  std::size_t first = 0;
  std::vector<double> weights;
};

// Slaney's scale is linear up to 1 kHz, which is 15 mels, and grows by 6.4 in each 27 above.
double to_mels(double hertz, MelScale scale) {
  if (scale == MelScale::htk) {
    return 2595 * std::log10(1 + hertz / 700);
  }
  return hertz < 1000 ? hertz * 0.015 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double to_hertz(double mels, MelScale scale) {
  if (scale == MelScale::htk) {
    return 700 * (std::pow(10, mels / 2595) - 1);
  }
  return mels < 15 ? mels / 0.015 : 1000 * std::pow(6.4, (mels - 15) / 27);
}

/// Triangles, each from the peak before it to the peak after it.
std::vector<Filter> mel_filters(const MelOptions& mel, Int n_fft) {
  check_count("sample_rate", mel.sample_rate, 2, INT32_MAX);
  check_count("n_mels", mel.n_mels, 1);
  check_count("n_fft", n_fft, 2);
  const Int nyquist = mel.sample_rate / 2;
  const Int last = n_fft / 2;
  const double f_max = mel.f_max.value_or(nyquist);
  require(mel.f_min >= 0 && mel.f_min < f_max && f_max < kUnbounded,
          fmt::format("f_min must be from 0 to below a finite f_max, but they are {} and {}",
                      mel.f_min, f_max));
  const double low = to_mels(mel.f_min, mel.mel_scale);
  const double step = (to_mels(f_max, mel.mel_scale) - low) / static_cast<double>(mel.n_mels + 1);
  const auto peak = [&](std::size_t i) { return to_hertz(low + step * i, mel.mel_scale); };
  const double spacing = static_cast<double>(nyquist) / last;
  std::vector<Filter> filters(static_cast<std::size_t>(mel.n_mels));
  for (std::size_t i = 0; i < filters.size(); ++i) {
    const double left = peak(i);
    const double middle = peak(i + 1);
    const double right = peak(i + 2);
    const double height = mel.equal_area ? 2 / (right - left) : 1;
    const auto first = static_cast<Int>(std::min<double>(left / spacing, last)) + 1;
    filters[i].first = static_cast<std::size_t>(first);
    for (Int k = first; k <= last && k * spacing < right; ++k) {
      const double hertz = k * spacing;
      filters[i].weights.push_back(height * (hertz < middle ? (hertz - left) / (middle - left)
                                                            : (right - hertz) / (right - middle)));
    }
  }
  return filters;
}

/// As long as a frame, and with the scale of the spectrum in it.
std::vector<double> frame_window(const SpectrogramOptions& options) {
  check_count("n_fft", options.n_fft, 1);
  const Int width = options.win_length.value_or(options.n_fft);
  check_count("win_length", width, 1, options.n_fft);
  require(
      options.window.empty() || std::ssize(options.window) == width,
      fmt::format("the window has {} numbers, but win_length is {}", options.window.size(), width));
  std::vector<double> window(static_cast<std::size_t>(options.n_fft));
  double* own = window.data() + (options.n_fft - width) / 2;
  for (Int i = 0; i < width; ++i) {
    const double hann = width == 1 ? 1 : 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / width);
    own[i] = options.window.empty() ? hann : options.window[i];
  }
  const double energy = std::inner_product(own, own + width, own, 0.0);
  require(energy > 0 && std::isfinite(energy), "the window must be finite, and not all zero");
  if (options.normalized != SpectrumScale::none) {
    const double divisor =
        std::sqrt(options.normalized == SpectrumScale::window ? energy : options.n_fft);
    std::for_each(own, own + width, [&](double& weight) { weight /= divisor; });
  }
  return window;
}

class Spectra final : public Transform {
 public:
  Spectra(const SpectrogramOptions& options, const std::optional<MelOptions>& mel)
      : name_(mel ? "MelSpectrogram" : "Spectrogram"),
        options_(options),
        mel_(mel),
        window_(frame_window(options)),
        hop_(options.hop_length.value_or(options.win_length.value_or(options.n_fft) / 2)),
        margin_(options.center ? options.n_fft / 2 : 0),
        rows_(options.onesided ? options.n_fft / 2 + 1 : options.n_fft) {
    check_count("hop_length", hop_, 1);
    check_count("pad", options.pad, 0);
    require(options.power.value_or(1) > 0 && options.power.value_or(1) < kUnbounded,
            "power must be positive and finite, not " + text_of(options.power));
    if (mel) {
      require(options.power && options.onesided, "MelSpectrogram needs a power, and one side");
      filters_ = mel_filters(*mel, options.n_fft);
      rows_ = mel->n_mels;
    }
  }

  Value apply(Value input, const Draws& /*draws*/) const override {
    const Tensor samples = samples_in(input);
    Dims shape = samples.shape().without(samples.shape().size() - 1);
    shape.push_back(rows_);
    shape.push_back(count_frames(samples.size(-1)));
    const DType dtype = options_.power ? samples.dtype() : complex_dtype(samples.dtype());
    if (static_cast<std::uint64_t>(element_count(shape)) >
        limits().member_bytes / item_size(dtype)) {
      throw DataError(fmt::format("{}: a result of shape {} is past member_bytes = {}", name_,
                                  to_string(shape), with_commas(limits().member_bytes)));
    }
    Tensor result = Tensor::empty(shape, dtype);
    if (samples.dtype() == DType::float32) {
      fill<float>(result, samples);
    } else {
      fill<double>(result, samples);
    }
    return result;
  }

  std::string describe() const override {
    Call call(name_);
    if (mel_) {
      call.with("sample_rate", mel_->sample_rate, Int{0}).with("n_mels", mel_->n_mels, Int{0});
    }
    return call.with("n_fft", options_.n_fft, Int{0}).with("hop_length", hop_, Int{0});
  }

 private:
  Tensor samples_in(const Value& input) const {
    if (!input.is_sequence() || input.items().size() != 2 ||
        input.items()[1].kind() != Value::Kind::integer) {
      return floats_in(name_, input);
    }
    const Int rate = input.items()[1].as_int();
    if (mel_ && rate != mel_->sample_rate) {
      throw DataError(
          fmt::format("MelSpectrogram is set for {0} Hz, but the sound has {1} Hz. Use "
                      "decode(sample_rate={0}).",
                      mel_->sample_rate, rate));
    }
    return floats_in(name_, input.items()[0]);
  }

  Int count_frames(Int length) const {
    const Int around = options_.pad_mode == SignalPadding::reflect    ? margin_ + 1
                       : options_.pad_mode == SignalPadding::circular ? margin_
                                                                      : 1;
    const Int least = std::max(options_.n_fft - 2 * margin_, around) - 2 * options_.pad;
    if (length < least) {
      throw DataError(fmt::format("{}: the sound has {} samples, but n_fft = {} needs at least {}",
                                  name_, length, options_.n_fft, least));
    }
    return 1 + (length + 2 * (options_.pad + margin_) - options_.n_fft) / hop_;
  }

  /// The sample at a `place` that may be outside the signal.
  template <class T>
  double extended(const T* signal, Int length, Int place) const {
    const Int padded = length + 2 * options_.pad;
    place += options_.pad;
    if (options_.pad_mode == SignalPadding::reflect) {
      place = std::min(std::abs(place), 2 * (padded - 1) - place);
    } else if (options_.pad_mode == SignalPadding::replicate) {
      place = std::clamp<Int>(place, 0, padded - 1);
    } else if (options_.pad_mode == SignalPadding::circular) {
      place = (place + padded) % padded;
    }
    place -= options_.pad;
    return place >= 0 && place < length ? signal[place] : 0;
  }

  /// Writes what one frame's spectrum becomes, with `step` numbers from row to row.
  template <class T>
  void store(T* column, Int step, const Complex* spectrum, std::vector<double>& powers) const {
    const Int half = std::ssize(powers);
    if (!options_.power) {
      for (Int k = 0; k < rows_; ++k) {
        const Complex z = k < half ? spectrum[k] : std::conj(spectrum[options_.n_fft - k]);
        column[k * step] = static_cast<T>(z.real());
        column[k * step + 1] = static_cast<T>(z.imag());
      }
      return;
    }
    const double power = *options_.power;
    for (Int k = 0; k < half; ++k) {
      const Complex z = spectrum[k];
      const double square = z.real() * z.real() + z.imag() * z.imag();
      powers[k] = power == 2   ? square
                  : power == 1 ? std::sqrt(square)
                               : std::pow(square, power / 2);
    }
    for (Int k = 0; k < rows_; ++k) {
      column[k * step] = static_cast<T>(
          mel_ ? std::inner_product(filters_[k].weights.begin(), filters_[k].weights.end(),
                                    powers.data() + filters_[k].first, 0.0)
               : powers[k < half ? k : options_.n_fft - k]);
    }
  }

  template <class T>
  void cut_frame(double* frame, const T* signal, Int length, Int number) const {
    const Int start = number * hop_ - margin_ - options_.pad;
    if (start >= 0 && start + options_.n_fft <= length) {
      std::transform(window_.begin(), window_.end(), signal + start, frame,
                     [](double weight, T sample) { return weight * sample; });
      return;
    }
    for (Int i = 0; i < options_.n_fft; ++i) {
      frame[i] = window_[i] * extended(signal, length, start + i);
    }
  }

  template <class T>
  void fill(const Tensor& result, const Tensor& samples) const {
    const Int length = samples.size(-1);
    const Int frames = result.size(-1);
    const Int parts = options_.power ? 1 : 2;
    const Int half = options_.n_fft / 2 + 1;
    const Int group = fourier_group(options_.n_fft);
    const FourierOptions transform{
        .length = options_.n_fft, .kind = FourierKind::from_real, .source_step = 1};
    // Each spectrum takes the place of its frame.
    std::vector<Complex> spectra(static_cast<std::size_t>(group * half));
    std::vector<double> powers(static_cast<std::size_t>(half));
    std::vector<FourierLine<double>> lines;
    for (Int sound = 0; sound < result.numel() / (rows_ * frames); ++sound) {
      T* out = reinterpret_cast<T*>(result.raw_data()) + sound * rows_ * frames * parts;
      for (Int first = 0; first < frames; first += group) {
        lines.clear();
        for (Int i = 0; i < std::min(group, frames - first); ++i) {
          auto* frame = reinterpret_cast<double*>(&spectra[i * half]);
          cut_frame(frame, samples.data<T>() + sound * length, length, first + i);
          lines.push_back({frame, frame});
        }
        fourier_transform(transform, lines);
        for (Int i = 0; i < std::ssize(lines); ++i) {
          store(out + (first + i) * parts, frames * parts, &spectra[i * half], powers);
        }
      }
    }
  }

  std::string_view name_;
  SpectrogramOptions options_;
  std::optional<MelOptions> mel_;
  std::vector<double> window_;
  std::vector<Filter> filters_;
  Int hop_;
  Int margin_;
  Int rows_;
};

class Decibels final : public Transform {
 public:
  Decibels(SpectrumType type, std::optional<double> range) : type_(type), range_(range) {
    require(range.value_or(0) >= 0, "top_db must not be negative, but is " + text_of(range));
  }

  Value apply(Value input, const Draws& /*draws*/) const override {
    const Tensor levels = floats_in("AmplitudeToDB", input);
    return levels.dtype() == DType::float32 ? converted<float>(levels) : converted<double>(levels);
  }

  std::string describe() const override {
    return Call("AmplitudeToDB")
        .with<std::string>("stype", type_ == SpectrumType::power ? "power" : "magnitude", "power")
        .with("top_db", range_, {});
  }

 private:
  template <class T>
  Tensor converted(const Tensor& levels) const {
    Tensor result = Tensor::empty(levels.shape(), levels.dtype());
    T* out = result.data<T>();
    const T factor = type_ == SpectrumType::power ? 10 : 20;
    std::transform(levels.data<T>(), levels.data<T>() + levels.numel(), out, [&](T level) {
      return factor * std::log10(std::max(level, static_cast<T>(1e-10)));
    });
    Int sound = 1;
    for (Int dim = std::max<Int>(levels.dim() - 3, 0); dim < levels.dim(); ++dim) {
      sound *= levels.size(dim);
    }
    for (T* first = out; range_ && first < out + levels.numel(); first += sound) {
      const auto least = static_cast<T>(*std::max_element(first, first + sound) - *range_);
      std::for_each(first, first + sound, [&](T& level) { level = std::max(level, least); });
    }
    return result;
  }

  SpectrumType type_;
  std::optional<double> range_;
};

}  // namespace

Spectrogram::Spectrogram(const SpectrogramOptions& options)
    : Step(std::make_shared<Spectra>(options, std::nullopt)) {}

MelSpectrogram::MelSpectrogram(const MelOptions& mel, const SpectrogramOptions& options)
    : Step(std::make_shared<Spectra>(options, mel)) {}

AmplitudeToDB::AmplitudeToDB(SpectrumType stype, std::optional<double> top_db)
    : Step(std::make_shared<Decibels>(stype, top_db)) {}

}  // namespace hr::transforms
