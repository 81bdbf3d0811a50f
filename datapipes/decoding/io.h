/// The decoders of `decode()`, as functions. Each knows a format by its content, and throws
/// DataError for what is damaged, cut short, unsupported or past a limit.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "datapipes/codecs/options.h"
#include "tensor_engine/core/tensor.h"

namespace hr::io {

/// A JPEG, PNG, WebP, TIFF, BMP or PNM as a contiguous [C, H, W] tensor.
Tensor decode_image(std::span<const std::uint8_t> bytes, const ImageOptions& options = {});
Tensor decode_image(const std::string& path, const ImageOptions& options = {});

/// Sets how much memory may hold the seek index that decoding learns, for this process and the
/// workers that it forks later, and returns how much it was. What has been learned is forgotten.
std::uint64_t set_seek_memory(std::uint64_t bytes);

/// How much of it is in use.
std::uint64_t seek_memory_used();

/// A decoded sound, and how many frames of it make a second.
struct Audio {
  /// float32 [channels, frames], with full scale at 1.
  Tensor samples;
  int sample_rate = 0;
};

/// WAV, FLAC, Ogg or MP3.
Audio decode_audio(std::span<const std::uint8_t> bytes, const AudioOptions& options = {});
Audio decode_audio(const std::string& path, const AudioOptions& options = {});

}  // namespace hr::io
