#include "datapipes/codecs/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <new>

#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/orientation.h"

namespace hr::image {
namespace {

class WebpReader final : public ImageReader {
 public:
  explicit WebpReader(const Encoded& file) : file_(file) {
    check(WebPGetFeatures(file.data(), file.bytes.size(), &features_));
  }

  Header header() const override {
    const bool alpha = features_.has_alpha != 0;
    return {.format = file_.format,
            .size = {features_.height, features_.width},
            .channels = alpha ? 4 : 3,
            .transparent = alpha};
  }

  int orientation() const override {
    const std::string_view chunk = part_of(file_.bytes, find_riff_chunk(file_.bytes, "EXIF"));
    return exif_orientation(part_of(chunk, 8, little_at(chunk, 4, 4)));
  }

  Raster stored() override {
    const Header shape = header();
    const std::uint64_t stated = std::uint64_t{little_at(file_.bytes, 4, 4)} + 8;
    cut_ = stated > file_.bytes.size();
    if (cut_ && !file_.allow_truncated) {
      file_.throw_truncated();
    }
    const Tensor canvas = blank_pixels(shape.size, shape.channels, DType::uint8);
    const WebPData whole{file_.data(), file_.bytes.size()};
    if (features_.has_animation != 0) {
      paint_first_frame(whole, canvas);
    } else {
      paint(whole, canvas, 0);
    }
    return {.pixels = canvas, .alpha = shape.transparent};
  }

 private:
  /// What the frame leaves of the canvas stays transparent black, as in libwebp's own player.
  void paint_first_frame(const WebPData& whole, const Tensor& canvas) const {
    WebPDemuxState state{};
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> frames(
        WebPDemuxPartial(&whole, &state), &WebPDemuxDelete);
    WebPIterator frame{};
    if (!frames || WebPDemuxGetFrame(frames.get(), 1, &frame) == 0) {
      check(cut_ ? VP8_STATUS_NOT_ENOUGH_DATA : VP8_STATUS_BITSTREAM_ERROR);
    }
    WebPDemuxReleaseIterator(&frame);
    if (frame.y_offset >= canvas.size(0) || frame.x_offset >= canvas.size(1)) {
      check(VP8_STATUS_BITSTREAM_ERROR);
    }
    const std::int64_t pixel = frame.y_offset * canvas.size(1) + frame.x_offset;
    paint(frame.fragment, canvas, static_cast<std::size_t>(pixel * canvas.size(2)));
  }

  /// libwebp refuses an image that does not fit between `offset` and the end of the canvas.
  void paint(const WebPData& image, const Tensor& canvas, std::size_t offset) const {
    WebPDecoderConfig config{};
    WebPInitDecoderConfig(&config);
    config.output.colorspace = canvas.size(2) == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {canvas.data<std::uint8_t>() + offset,
                            static_cast<int>(canvas.strides()[0]), canvas.nbytes() - offset};
    if (!cut_) {
      check(WebPDecode(image.bytes, image.size, &config));
      return;
    }
    const std::unique_ptr<WebPIDecoder, void (*)(WebPIDecoder*)> decoder(
        WebPINewDecoder(&config.output), &WebPIDelete);
    if (!decoder) {
      throw std::bad_alloc();
    }
    const VP8StatusCode status = WebPIUpdate(decoder.get(), image.bytes, image.size);
    check(status == VP8_STATUS_SUSPENDED ? VP8_STATUS_OK : status);
  }

  void check(VP8StatusCode status) const {
    if (status == VP8_STATUS_NOT_ENOUGH_DATA) {
      file_.throw_truncated();
    }
    if (status != VP8_STATUS_OK) {
      file_.throw_undecodable(status == VP8_STATUS_OUT_OF_MEMORY ? "it needs too much memory"
                                                                 : "its data is damaged");
    }
  }

  Encoded file_;
  WebPBitstreamFeatures features_{};
  bool cut_ = false;
};

}  // namespace

std::unique_ptr<ImageReader> open_webp(const Encoded& file) {
  return std::make_unique<WebpReader>(file);
}

}  // namespace hr::image
