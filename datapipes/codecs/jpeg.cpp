#include "datapipes/codecs/jpeg.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/codecs/jpeg_entropy.h"
#include "datapipes/codecs/libjpeg.h"
#include "datapipes/codecs/scratch.h"

namespace hr::image {
namespace {

/// Each scan of a progressive file costs a pass over the image, however few bytes it has.
/// Encoders write about ten.
constexpr int kMaxScans = 500;

constexpr std::size_t kStripRows = 16;

/// Whether the end-of-image marker follows `data`, which starts inside a scan. Segments are
/// stepped over, since they may hold anything.
bool reaches_end_marker(std::span<const std::uint8_t> data) {
  if (data.size() >= 2 && data[data.size() - 2] == 0xFF && data.back() == JPEG_EOI) {
    return true;
  }
  const std::string_view text(reinterpret_cast<const char*>(data.data()), data.size());
  for (std::size_t at = text.find('\xFF'); at < text.size() - 1; at = text.find('\xFF', at + 1)) {
    const std::uint8_t code = data[at + 1];
    if (code == JPEG_EOI) {
      return true;
    }
    const bool has_length = code >= 0xC0 && code != 0xFF && (code < JPEG_RST0 || code > JPEG_EOI);
    if (has_length && at + 3 < data.size()) {
      at += 1 + std::size_t{data[at + 2]} * 256 + data[at + 3];
    }
  }
  return false;
}

/// As Pillow does it: the inks are stored inverted, and no colour profile is applied.
void cmyk_to_rgb(std::uint8_t* pixels, std::size_t count) {
  for (std::uint8_t* pixel = pixels; pixel < pixels + count * kPixelBytes; pixel += kPixelBytes) {
    const unsigned white = pixel[3];
    for (int channel = 0; channel < 3; ++channel) {
      const unsigned ink = 255U - pixel[channel];
      pixel[channel] = static_cast<std::uint8_t>(white - (ink * white + 127) / 255);
    }
  }
}

/// One for each image: a decompressor that is reused lends the tables of one file to the next
/// that lacks them, and pixels would depend on the order of work. Errors are thrown through
/// libjpeg's frames, which own nothing that `jpeg_destroy` does not free.
class JpegReader {
 public:
  JpegReader(std::span<const std::uint8_t> bytes, std::string_view name)
      : bytes_(bytes), name_(name) {
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = &fail;
    errors_.emit_message = &warn;
    info_.client_data = this;
    jpeg_create_decompress(&info_);
    owner_.reset(&info_);
    progress_.progress_monitor = &watch;
    info_.progress = &progress_;
    jpeg_mem_src(&info_, bytes.data(), bytes.size());
    jpeg_read_header(&info_, TRUE);
  }

  Size size() const { return {info_.image_height, info_.image_width}; }

  void read(const Rect& region, RowSink& sink) {
    if (!reaches_end_marker({info_.src->next_input_byte, info_.src->bytes_in_buffer})) {
      truncated();
    }
    info_.out_color_space = info_.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBX;
    jpeg_start_decompress(&info_);
    const JDIMENSION left = narrow_to(region);
    use_fast_entropy_decoder(info_, left);
    if (region.top > 0) {
      jpeg_skip_scanlines(&info_, static_cast<JDIMENSION>(region.top));
    }
    read_rows(static_cast<std::size_t>(region.left - left), static_cast<std::size_t>(region.height),
              sink);
  }

 private:
  /// Limits decoding to the columns of `region` and a margin, and returns the first of them.
  JDIMENSION narrow_to(const Rect& region) {
    // The smoothing of an unrefined progressive image would see the edges of the crop.
    if (info_.progressive_mode != 0) {
      return 0;
    }
    // Chroma is interpolated from its neighbours, and in another way if under three are left.
    const std::int64_t margin = info_.max_h_samp_factor == 1 ? 0 : 3 * info_.max_h_samp_factor;
    const std::int64_t end = std::min(region.left + region.width + margin, size().width);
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
      for (std::size_t row = 0; info_.out_color_space == JCS_CMYK && row < count; ++row) {
        cmyk_to_rgb(rows[row], info_.output_width);
      }
      sink.take({strip + margin * kPixelBytes, stride, count});
    }
  }

  [[noreturn]] void truncated() const {
    throw DataError(fmt::format("{} is a truncated JPEG: it stops after {} bytes, before its end",
                                quote(name_), with_commas(bytes_.size())));
  }

  static JpegReader& of(j_common_ptr info) { return *static_cast<JpegReader*>(info->client_data); }

  [[noreturn]] static void fail(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    info->err->format_message(info, message.data());
    throw DataError(fmt::format("{} is a JPEG that cannot be decoded: {}", quote(of(info).name_),
                                message.data()));
  }

  /// After these warnings libjpeg would make pixels up. The others are about harmless quirks.
  static void warn(j_common_ptr info, int /*level*/) {
    const int code = info->err->msg_code;
    if (code == JWRN_JPEG_EOF) {
      of(info).truncated();
    }
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC ||
        code == JWRN_ARITH_BAD_CODE) {
      fail(info);
    }
  }

  static void watch(j_common_ptr info) {
    const JpegReader& reader = of(info);
    if (reader.info_.input_scan_number > kMaxScans) {
      throw DataError(
          fmt::format("{} is a JPEG of more than {} scans", quote(reader.name_), kMaxScans));
    }
    if (reader.info_.output_scanline == 0) {
      check_cancelled();
    }
  }

  std::span<const std::uint8_t> bytes_;
  std::string_view name_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  jpeg_decompress_struct info_{};
  std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner_{
      nullptr, &jpeg_destroy_decompress};
};

}  // namespace

Size jpeg_size(std::span<const std::uint8_t> bytes, std::string_view name) {
  return JpegReader(bytes, name).size();
}

void decode_jpeg(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
                 RowSink& sink) {
  JpegReader(bytes, name).read(region, sink);
}

}  // namespace hr::image
