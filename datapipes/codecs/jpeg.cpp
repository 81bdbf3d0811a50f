#include "datapipes/codecs/jpeg.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <span>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/jpeg_decompressor.h"
#include "datapipes/codecs/jpeg_rows.h"
#include "datapipes/codecs/libjpeg.h"
#include "datapipes/codecs/orientation.h"
#include "datapipes/codecs/scratch.h"

namespace hr::image {
namespace {

/// Each scan of a progressive file costs a pass over the image, however few bytes it has.
/// Encoders write about ten.
constexpr int kMaxScans = 500;

constexpr std::size_t kStripRows = 16;

/// Nothing if the end-of-image marker follows `data`, which starts inside a scan. Otherwise, how
/// much of it is whole segments and coded data. Segments are stepped over, since they may hold
/// anything.
std::optional<std::size_t> length_if_cut(std::string_view data) {
  if (data.ends_with("\xFF\xD9")) {
    return std::nullopt;
  }
  for (std::size_t at = data.find('\xFF'); at < data.size(); at = data.find('\xFF', at + 1)) {
    const std::uint32_t code = big_at(data, at + 1, 1);
    if (code == JPEG_EOI) {
      return std::nullopt;
    }
    if (code >= 0xC0 && code != 0xFF && (code < JPEG_RST0 || code > JPEG_EOI)) {
      const std::size_t end = at + 2 + std::max(2U, big_at(data, at + 2, 2));
      if (end > data.size()) {
        return at;
      }
      at = end - 1;
    }
  }
  return data.size();
}

/// The inks are stored inverted.
void cmyk_to_rgb(std::uint8_t* pixels, std::size_t count) {
  for (std::uint8_t* pixel = pixels; pixel < pixels + count * kPixelBytes; pixel += kPixelBytes) {
    for (int channel = 0; channel < 3; ++channel) {
      pixel[channel] = without_ink(255U - pixel[channel], pixel[3]);
    }
    pixel[3] = 255;
  }
}

/// Errors are thrown through libjpeg's frames, which own nothing that `jpeg_abort` does not free.
class JpegReader final : public ImageReader {
 public:
  explicit JpegReader(const Encoded& file) : file_(file) {
    progress_.progress_monitor = &watch;
    info_.progress = &progress_;
    jpeg_mem_src(&info_, file.data(), file.bytes.size());
    jpeg_read_header(&info_, TRUE);
  }

  /// The memory of a thread's last reader serves its next.
  static void* operator new(std::size_t size) {
    return spare() != nullptr ? spare().release() : ::operator new(size);
  }
  static void operator delete(void* memory) { spare().reset(memory); }

  Header header() const override {
    const int channels = info_.num_components;
    return {.format = file_.format,
            .size = size(),
            .color = channels == 1   ? Color::gray
                     : channels == 4 ? Color::cmyk
                                     : Color::rgb,
            .channels = channels};
  }

  int orientation() const override {
    constexpr std::uint32_t kStartOfScan = 0xDA;
    const std::string_view bytes = file_.bytes;
    for (std::size_t at = bytes.find('\xFF', 2); at < bytes.size(); at = bytes.find('\xFF', at)) {
      const std::uint32_t code = big_at(bytes, at + 1, 1);
      const std::size_t length = big_at(bytes, at + 2, 2);
      const std::string_view content = part_of(part_of(bytes, at + 2, length), 2);
      if (code == kStartOfScan) {
        break;
      }
      if (code == JPEG_APP0 + 1 && content.starts_with("Exif")) {
        return exif_orientation(content);
      }
      at += code == 0xFF || code == 0 ? 1 : 2 + length;
    }
    return 1;
  }

  Abilities abilities() override {
    // A lossless file cannot be scaled.
    const bool has_blocks = info_.Ss == 0 || info_.progressive_mode != 0;
    // libjpeg reduces chroma by less than luma, but only by what is less on both axes.
    int coarseness = 1;
    for (const jpeg_component_info& component :
         std::span(info_.comp_info, static_cast<std::size_t>(info_.num_components))) {
      const int across = info_.max_h_samp_factor / component.h_samp_factor;
      const int down = info_.max_v_samp_factor / component.v_samp_factor;
      coarseness = std::max({coarseness, across / down, down / across});
    }
    return {.largest_reduction = has_blocks ? DCTSIZE : 1,
            .coarseness = static_cast<int>(std::bit_ceil(static_cast<unsigned>(coarseness))),
            .seeks = suits_own_decoder(info_) && info_.num_components <= 3};
  }

  void learn(SeekKeeper& keeper) {
    if (!abilities().seeks) {
      return;
    }
    jpeg_start_decompress(&info_);
    if (EntropyDecoder* decoder = use_own_decoder(info_, 0, info_.output_height)) {
      decoder->recall(keeper, file_.bytes.size());
      decoder->walk_to_end();
      decoder->remember(keeper);
    }
  }

  /// CMYK stays inverted, as in torchvision.
  Raster stored() override {
    const Header shape = header();
    keep_inks_ = true;
    const auto read_all = [&](RowSink& sink) { read({0, 0, size().height, size().width}, sink); };
    return {.pixels = collect_rows(size(), shape.channels, read_all), .color = shape.color};
  }

  void read(const Rect& region, RowSink& sink) override {
    const std::optional<std::size_t> cut =
        length_if_cut(as_text({info_.src->next_input_byte, info_.src->bytes_in_buffer}));
    if (cut && !file_.allow_truncated) {
      file_.throw_truncated();
    }
    if (cut) {
      info_.src->bytes_in_buffer = *cut;
      lenient_ = true;
    }
    try {
      decode(region, sink);
    } catch (const DataError&) {
      if (!file_.allow_truncated || lenient_) {
        throw;
      }
      // The data ends early, before an end marker. libjpeg's own decoder carries on past that.
      JpegReader again(file_);
      again.lenient_ = true;
      again.keep_inks_ = keep_inks_;
      again.decode(
          {region.top + rows_given_, region.left, region.height - rows_given_, region.width}, sink);
    }
  }

 private:
  struct Release {
    void operator()(void* memory) const { ::operator delete(memory); }
  };

  static std::unique_ptr<void, Release>& spare() {
    thread_local std::unique_ptr<void, Release> memory;
    return memory;
  }

  Size size() const { return {info_.image_height, info_.image_width}; }

  void decode(const Rect& region, RowSink& sink) {
    info_.out_color_space = info_.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBA;
    info_.scale_num = 1;
    info_.scale_denom = static_cast<unsigned>(file_.shortcuts.reduction);
    jpeg_start_decompress(&info_);
    const JDIMENSION left = narrow_to(region);
    const auto end_row = static_cast<JDIMENSION>(region.top + region.height);
    EntropyDecoder* decoder = lenient_ ? nullptr : use_own_decoder(info_, left, end_row);
    SeekKeeper* keeper = decoder != nullptr ? file_.shortcuts.keeper : nullptr;
    if (keeper != nullptr) {
      decoder->recall(*keeper, file_.bytes.size());
    }
    if (region.top > 0) {
      jpeg_skip_scanlines(&info_, static_cast<JDIMENSION>(region.top));
    }
    read_rows(static_cast<std::size_t>(region.left - left), static_cast<std::size_t>(region.height),
              sink);
    if (keeper != nullptr) {
      decoder->remember(*keeper);
    }
  }

  /// Limits decoding to the columns of `region` and a margin, and returns the first of them.
  JDIMENSION narrow_to(const Rect& region) {
    // The smoothing of an unrefined progressive image would see the edges of the crop.
    if (info_.progressive_mode != 0) {
      return 0;
    }
    // Chroma is interpolated from its neighbours, and in another way if under three are left.
    const std::int64_t margin = info_.max_h_samp_factor == 1 ? 0 : 3 * info_.max_h_samp_factor;
    const std::int64_t end =
        std::min<std::int64_t>(region.left + region.width + margin, info_.output_width);
    auto left = static_cast<JDIMENSION>(std::max<std::int64_t>(region.left - margin, 0));
    auto width = static_cast<JDIMENSION>(end - left);
    jpeg_crop_scanline(&info_, &left, &width);
    return left;
  }

  void read_rows(std::size_t margin, std::size_t height, RowSink& sink) {
    thread_local Scratch scratch;
    const std::size_t stride = info_.output_width * kPixelBytes + kRowSlack;
    std::uint8_t* strip = scratch.reserve(kStripRows * stride);
    std::array<JSAMPROW, kStripRows> rows{};
    for (std::size_t row = 0; row < kStripRows; ++row) {
      rows[row] = strip + row * stride;
    }
    for (std::size_t done = 0; done < height; done += kStripRows) {
      check_cancelled();
      const std::size_t count = std::min(kStripRows, height - done);
      for (std::size_t row = 0; row < count;) {
        row += jpeg_read_scanlines(&info_, &rows[row], static_cast<JDIMENSION>(count - row));
      }
      for (std::size_t row = 0; info_.num_components == 4 && !keep_inks_ && row < count; ++row) {
        cmyk_to_rgb(rows[row], info_.output_width);
      }
      sink.take({strip + margin * kPixelBytes, stride, count});
      rows_given_ += static_cast<std::int64_t>(count);
    }
  }

  static jpeg_error_mgr error_handlers() {
    jpeg_error_mgr errors{};
    jpeg_std_error(&errors);
    errors.error_exit = &fail;
    errors.emit_message = &warn;
    return errors;
  }

  static JpegReader& of(j_common_ptr info) { return *static_cast<JpegReader*>(info->client_data); }

  [[noreturn]] static void fail(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    info->err->format_message(info, message.data());
    of(info).file_.throw_undecodable(message.data());
  }

  /// After these warnings libjpeg would make pixels up. The others are about harmless quirks.
  static void warn(j_common_ptr info, int /*level*/) {
    const int code = info->err->msg_code;
    if (of(info).lenient_) {
      return;
    }
    if (code == JWRN_JPEG_EOF) {
      of(info).file_.throw_truncated();
    }
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC ||
        code == JWRN_ARITH_BAD_CODE) {
      fail(info);
    }
  }

  static void watch(j_common_ptr info) {
    const JpegReader& reader = of(info);
    if (reader.info_.input_scan_number > kMaxScans) {
      reader.file_.throw_undecodable(fmt::format("it has more than {} scans", kMaxScans));
    }
    if (reader.info_.output_scanline == 0) {
      check_cancelled();
    }
  }

  Encoded file_;
  bool lenient_ = false;
  bool keep_inks_ = false;
  std::int64_t rows_given_ = 0;
  jpeg_error_mgr errors_ = error_handlers();
  jpeg_progress_mgr progress_{};
  Decompressor decompressor_{errors_, this};
  jpeg_decompress_struct& info_ = decompressor_.info();
};

}  // namespace

std::unique_ptr<ImageReader> open_jpeg(const Encoded& file) {
  return std::make_unique<JpegReader>(file);
}

void learn_seek_table(const Encoded& file, SeekKeeper& keeper) {
  JpegReader(file).learn(keeper);
}

}  // namespace hr::image
