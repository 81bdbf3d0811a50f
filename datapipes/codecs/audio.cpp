#include "datapipes/codecs/audio.h"

#include <fmt/core.h>
#include <sndfile.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/codecs/audio_framing.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/resampler.h"

namespace hr::audio {
namespace {

constexpr std::size_t kBlockSamples = 16384;

/// soxr's memory and time grow with the ratio of the rates, which a header can make anything.
constexpr double kMaxRatio = 1000;

/// libsndfile on a file in memory. Frames are a sample of each channel in turn.
class SoundReader {
 public:
  explicit SoundReader(const AudioFile& file) : file_(file), framing_(check_framing(file)) {
    bytes_ = framing_.bytes ? std::string_view(*framing_.bytes) : file.bytes;
    SF_VIRTUAL_IO calls{.get_filelen = [](void* self) { return of(self).size(); },
                        .seek = &seek,
                        .read = &read_bytes,
                        .write = nullptr,
                        .tell = [](void* self) { return of(self).position_; }};
    sound_.reset(sf_open_virtual(&calls, SFM_READ, &info_, this));
    if (!sound_) {
      file.throw_undecodable(sf_strerror(nullptr));
    }
  }
  SoundReader(const SoundReader&) = delete;
  SoundReader& operator=(const SoundReader&) = delete;

  int sample_rate() const { return info_.samplerate; }
  std::size_t channels() const { return static_cast<std::size_t>(info_.channels); }

  /// How many frames the file says it has, or 0.
  std::int64_t stated_frames() const {
    return framing_.frames.value_or(info_.frames == SF_COUNT_MAX ? 0 : info_.frames);
  }
  std::int64_t frames_read() const { return frames_read_; }

  /// The next frames, or none at the end.
  std::vector<float> next() {
    std::size_t wanted = kBlockSamples / channels() + 1;
    if (stated_frames() > 0) {
      // Asked for more, FLAC's decoder would take a tag after the last frame for damage.
      wanted = std::min(wanted, static_cast<std::size_t>(stated_frames() - frames_read_));
    }
    if (wanted == 0) {
      return {};
    }
    std::vector<float> block(wanted * channels());
    const sf_count_t count =
        sf_readf_float(sound_.get(), block.data(), static_cast<sf_count_t>(wanted));
    frames_read_ += count;
    const bool failed = sf_error(sound_.get()) != 0;
    const bool incomplete = frames_read_ < stated_frames();
    if ((failed || count == 0) && incomplete && position_ >= std::ssize(bytes_)) {
      file_.throw_truncated(fmt::format("or is damaged: it has {} of its {} frames",
                                        with_commas(frames_read_), with_commas(stated_frames())));
    }
    if (failed || (count == 0 && incomplete)) {
      file_.throw_undecodable(fmt::format("it is damaged after {} frames. {}",
                                          with_commas(frames_read_),
                                          failed ? sf_strerror(sound_.get()) : "More are stated."));
    }
    block.resize(static_cast<std::size_t>(count) * channels());
    return block;
  }

 private:
  static SoundReader& of(void* self) { return *static_cast<SoundReader*>(self); }

  sf_count_t size() const {
    return static_cast<sf_count_t>(std::max<std::uint64_t>(bytes_.size(), framing_.apparent_size));
  }

  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    SoundReader& reader = of(self);
    const sf_count_t origin = whence == SEEK_CUR   ? reader.position_
                              : whence == SEEK_END ? reader.size()
                                                   : 0;
    if (offset < -origin || offset > SF_COUNT_MAX - origin) {
      return -1;
    }
    reader.position_ = origin + offset;
    return reader.position_;
  }

  static sf_count_t read_bytes(void* target, sf_count_t size, void* self) {
    SoundReader& reader = of(self);
    // mpg123 looks for a tag at the apparent end. All that lies before that is the real end.
    if (reader.framing_.apparent_size > 0 && size > 0 && size == reader.size() - reader.position_ &&
        reader.position_ > std::ssize(reader.bytes_)) {
      std::fill_n(static_cast<char*>(target), size, 0);
      reader.position_ += size;
      return size;
    }
    const std::string_view rest =
        part_of(reader.bytes_, static_cast<std::uint64_t>(reader.position_));
    const auto count = static_cast<sf_count_t>(rest.copy(
        static_cast<char*>(target), static_cast<std::size_t>(std::max<sf_count_t>(size, 0))));
    reader.position_ += count;
    return count;
  }

  const AudioFile& file_;
  Framing framing_;
  std::string_view bytes_;
  sf_count_t position_ = 0;
  std::int64_t frames_read_ = 0;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, &sf_close};
};

/// The growth is that to 16-bit samples, which is what codecs are measured against.
void check_limits(const AudioFile& file, double samples) {
  constexpr double kFreeSamples = 16 << 20;
  const auto refuse = [&](const char* limit, std::uint64_t value) {
    throw DataError(
        fmt::format("{} would grow from {} bytes to {} samples, which passes the limit, {}, of {}",
                    quote(file.name), with_commas(file.bytes.size()),
                    with_commas(static_cast<std::uint64_t>(std::min(samples, 1e19))), limit,
                    with_commas(value)));
  };
  if (samples * sizeof(float) > static_cast<double>(limits().member_bytes)) {
    refuse("member_bytes", limits().member_bytes);
  }
  if (2 * (samples - kFreeSamples) >
      static_cast<double>(limits().expansion) * static_cast<double>(file.bytes.size())) {
    refuse("expansion", limits().expansion);
  }
}

void mix_down(std::vector<float>& block, std::size_t channels) {
  const std::size_t frames = block.size() / channels;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const float* samples = &block[frame * channels];
    block[frame] =
        std::accumulate(samples, samples + channels, 0.0F) / static_cast<float>(channels);
  }
  block.resize(frames);
  block.shrink_to_fit();
}

/// Frees each block once it is copied.
Tensor channels_first(std::vector<std::vector<float>>& blocks, std::size_t channels) {
  std::size_t frames = 0;
  for (const std::vector<float>& block : blocks) {
    frames += block.size() / channels;
  }
  Tensor samples = Tensor::empty(
      {static_cast<std::int64_t>(channels), static_cast<std::int64_t>(frames)}, DType::float32);
  float* next = samples.data<float>();
  for (std::vector<float>& held : blocks) {
    const std::vector<float> block = std::move(held);
    const std::size_t count = block.size() / channels;
    for (std::size_t channel = 0; channel < channels; ++channel) {
      for (std::size_t frame = 0; frame < count; ++frame) {
        next[channel * frames + frame] = block[frame * channels + channel];
      }
    }
    next += count;
  }
  return samples;
}

}  // namespace

void check_options(const AudioOptions& options) {
  if (options.sample_rate < 0) {
    throw std::invalid_argument(
        fmt::format("sample_rate must be positive, not {}", options.sample_rate));
  }
}

Sound decode(std::span<const std::uint8_t> bytes, std::string_view name,
             const AudioOptions& options) {
  check_options(options);
  const std::optional<MediaFormat> format = format_by_signature(as_text(bytes));
  if (!format || is_image(*format)) {
    throw_unrecognized(as_text(bytes), name, "WAV, FLAC, Ogg or MP3 audio");
  }
  const AudioFile file{as_text(bytes), name, *format};
  SoundReader reader(file);
  const int rate = options.sample_rate == 0 ? reader.sample_rate() : options.sample_rate;
  const std::size_t channels = options.mono ? 1 : reader.channels();
  const double samples_a_frame =
      std::max(static_cast<double>(reader.channels()),
               static_cast<double>(channels) * rate / reader.sample_rate());
  check_limits(file, static_cast<double>(reader.stated_frames()) * samples_a_frame);
  std::optional<Resampler> resampler;
  if (rate != reader.sample_rate()) {
    const double ratio = static_cast<double>(rate) / reader.sample_rate();
    if (ratio > kMaxRatio || ratio < 1 / kMaxRatio) {
      file.throw_undecodable(fmt::format("its rate of {} Hz is more than {} times from {} Hz",
                                         reader.sample_rate(), kMaxRatio, rate));
    }
    resampler.emplace(reader.sample_rate(), rate, channels);
  }

  // Memory follows what is decoded, never what the header states.
  std::vector<std::vector<float>> blocks;
  for (bool ended = false; !ended;) {
    check_cancelled();
    std::vector<float> block = reader.next();
    ended = block.empty();
    check_limits(file, static_cast<double>(reader.frames_read()) * samples_a_frame);
    if (channels != reader.channels()) {
      mix_down(block, reader.channels());
    }
    if (resampler) {
      resampler->put(block, blocks);
    } else {
      blocks.push_back(std::move(block));
    }
  }
  return {channels_first(blocks, channels), rate};
}

}  // namespace hr::audio
