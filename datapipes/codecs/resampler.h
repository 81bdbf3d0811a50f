/// Changes the rate of audio, through soxr at its high quality.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

struct soxr;

namespace hr::audio {

/// Samples are a frame at a time, with one for each channel.
class Resampler {
 public:
  /// Throws Error if soxr cannot be loaded.
  Resampler(int from, int to, std::size_t channels);

  /// Adds to `blocks` what follows from `input`, which is empty at the end.
  void put(const std::vector<float>& input, std::vector<std::vector<float>>& blocks);

 private:
  std::size_t channels_;
  std::vector<float> output_;
  std::unique_ptr<soxr, void (*)(soxr*)> soxr_{nullptr, nullptr};
};

}  // namespace hr::audio
