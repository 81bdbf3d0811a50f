/// Audio, through libsndfile and soxr.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datapipes/codecs/options.h"
#include "tensor_engine/core/tensor.h"

namespace hr::audio {

struct Sound {
  /// float32 [channels, frames].
  Tensor samples;
  int sample_rate = 0;
};

/// Throws std::invalid_argument for a negative rate.
void check_options(const AudioOptions& options);

/// Throws a DataError that starts with `name` for a file that is damaged or cut short, or whose
/// samples would pass limits().member_bytes or limits().expansion.
Sound decode(std::span<const std::uint8_t> bytes, std::string_view name,
             const AudioOptions& options = {});

}  // namespace hr::audio
