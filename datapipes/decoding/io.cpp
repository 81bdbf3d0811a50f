#include "datapipes/decoding/io.h"

#include <utility>

#include "datapipes/codecs/audio.h"
#include "datapipes/codecs/image_codec.h"
#include "datapipes/seeking/seek_memory.h"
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

std::uint64_t set_seek_memory(std::uint64_t bytes) {
  return seeking::SeekMemory::set_budget(bytes);
}

std::uint64_t seek_memory_used() {
  const std::shared_ptr<seeking::SeekMemory> memory = seeking::SeekMemory::current();
  return memory == nullptr ? 0 : memory->bytes_used();
}

Audio decode_audio(std::span<const std::uint8_t> bytes, const AudioOptions& options) {
  return audio_of(audio::decode(bytes, kNameless, options));
}

Audio decode_audio(const std::string& path, const AudioOptions& options) {
  const File file = File::at(path);
  return audio_of(audio::decode(file.read().span(), file.full_name(), options));
}

}  // namespace hr::io
