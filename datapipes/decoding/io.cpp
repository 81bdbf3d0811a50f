#include "datapipes/decoding/io.h"

#include <utility>

#include "datapipes/codecs/audio.h"
#include "datapipes/codecs/image_codec.h"
#include "datapipes/storage/file.h"

namespace hr::io {
namespace {

constexpr std::string_view kNameless = "<bytes>";

Audio audio_of(audio::Sound sound) {
  return {std::move(sound.samples), sound.sample_rate};
}

}  // namespace

Tensor decode_image(std::span<const std::uint8_t> bytes, const ImageOptions& options) {
  return image::decode(bytes, kNameless, options);
}

Tensor decode_image(const std::string& path, const ImageOptions& options) {
  const File file = File::at(path);
  return image::decode(file.read().span(), file.full_name(), options);
}

Audio decode_audio(std::span<const std::uint8_t> bytes, const AudioOptions& options) {
  return audio_of(audio::decode(bytes, kNameless, options));
}

Audio decode_audio(const std::string& path, const AudioOptions& options) {
  const File file = File::at(path);
  return audio_of(audio::decode(file.read().span(), file.full_name(), options));
}

}  // namespace hr::io
