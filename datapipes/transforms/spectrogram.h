/// Audio transforms with torchaudio's arguments and results.
///
/// They take a float32 or float64 tensor and give a contiguous one of that precision. A spectrogram
/// also takes the (samples, rate) of `decode()`. Constructors throw std::invalid_argument for an
/// argument that cannot work.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "datapipes/transforms/step.h"

namespace hr::transforms {

enum class SignalPadding : std::uint8_t { constant, replicate, reflect, circular };

/// A spectrum is divided by nothing, by the norm of the window, or by the root of `n_fft`.
enum class SpectrumScale : std::uint8_t { none, window, frame_length };

struct SpectrogramOptions {
  std::int64_t n_fft = 400;

  /// `n_fft` and half of `win_length`, if absent.
  std::optional<std::int64_t> win_length;
  std::optional<std::int64_t> hop_length;

  /// Zeros at each end of the signal.
  std::int64_t pad = 0;

  /// `win_length` numbers, or none for the periodic Hann window.
  std::vector<double> window;

  /// Of the magnitudes. Without it the result is complex.
  std::optional<double> power = 2.0;
  SpectrumScale normalized = SpectrumScale::none;
  bool center = true;
  SignalPadding pad_mode = SignalPadding::reflect;
  bool onesided = true;
};

/// [..., time] becomes [..., frequencies, frames].
class Spectrogram : public Step {
 public:
  explicit Spectrogram(const SpectrogramOptions& options = {});
};

/// The formula that turns hertz into mels.
enum class MelScale : std::uint8_t { htk, slaney };

struct MelOptions {
  std::int64_t sample_rate = 16000;
  double f_min = 0;

  /// Half of `sample_rate`, if absent.
  std::optional<double> f_max;
  std::int64_t n_mels = 128;

  /// Gives each filter the same area rather than the same height: torchaudio's `norm="slaney"`.
  bool equal_area = false;
  MelScale mel_scale = MelScale::htk;
};

/// [..., time] becomes [..., n_mels, frames]. A sound of another rate is refused.
class MelSpectrogram : public Step {
 public:
  explicit MelSpectrogram(const MelOptions& mel = {}, const SpectrogramOptions& options = {});
};

/// What a spectrum holds: its decibels are 10 or 20 times the logarithm.
enum class SpectrumType : std::uint8_t { power, magnitude };

/// Decibels, of at least 1e-10. With `top_db`, none is further than that below the largest in its
/// last three dimensions.
class AmplitudeToDB : public Step {
 public:
  explicit AmplitudeToDB(SpectrumType stype = SpectrumType::power,
                         std::optional<double> top_db = {});
};

}  // namespace hr::transforms
