#include "datapipes/codecs/encode.h"

#include <fmt/core.h>
#include <webp/encode.h>

#include <array>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/png_writer.h"
#include "datapipes/codecs/libjpeg.h"

namespace hr::image {
namespace {

/// Contiguous [H, W, C], of these channels of `planes`.
Tensor interleaved(const Tensor& planes, const std::vector<std::int64_t>& channels) {
  const std::int64_t count = std::ssize(channels);
  const std::int64_t width = planes.size(2);
  Tensor pixels = Tensor::empty({planes.size(1), width, count}, DType::uint8);
  const Dims& steps = planes.strides();
  const std::int64_t step = steps[2];
  for (std::int64_t row = 0; row < planes.size(1); ++row) {
    std::uint8_t* target = pixels.data<std::uint8_t>() + row * width * count;
    for (const std::int64_t channel : channels) {
      const std::uint8_t* source =
          planes.data<std::uint8_t>() + channel * steps[0] + row * steps[1];
      for (std::int64_t x = 0; x < width; ++x) {
        target[x * count] = source[x * step];
      }
      ++target;
    }
  }
  return pixels;
}

[[noreturn]] void fail(MediaFormat format, std::string_view cause) {
  throw DataError(fmt::format("an image cannot be written as {}: {}", name_of(format), cause));
}

void check_edge(const Tensor& planes, MediaFormat format, std::int64_t longest) {
  if (planes.size(1) > longest || planes.size(2) > longest) {
    fail(format, fmt::format("it is {} by {} pixels, and an edge may have {}", planes.size(2),
                             planes.size(1), longest));
  }
}

/// Where libjpeg writes. Its own `jpeg_mem_dest` loses its memory if an exception passes.
struct JpegOutput : jpeg_destination_mgr {
  std::string bytes;

  JpegOutput() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr info) { grow(info); };
    empty_output_buffer = &grow;
    term_destination = [](j_compress_ptr /*info*/) {};
  }

  static boolean grow(j_compress_ptr info) {
    auto& self = *static_cast<JpegOutput*>(info->dest);
    const std::size_t used = self.bytes.size();
    self.bytes.resize(2 * used + 32768);
    self.next_output_byte = reinterpret_cast<JOCTET*>(self.bytes.data() + used);
    self.free_in_buffer = self.bytes.size() - used;
    return TRUE;
  }
};

Buffer encode_jpeg(const Tensor& planes, int quality) {
  check_edge(planes, MediaFormat::jpeg, JPEG_MAX_DIMENSION);
  const bool gray = planes.size(0) < 3;
  const Tensor pixels = gray ? interleaved(planes, {0}) : interleaved(planes, {0, 1, 2});
  jpeg_error_mgr errors{};
  JpegOutput output;
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr common) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    common->err->format_message(common, message.data());
    fail(MediaFormat::jpeg, message.data());
  };
  jpeg_create_compress(&info);
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> owner(
      &info, &jpeg_destroy_compress);
  info.dest = &output;
  info.image_height = static_cast<JDIMENSION>(pixels.size(0));
  info.image_width = static_cast<JDIMENSION>(pixels.size(1));
  info.input_components = gray ? 1 : 3;
  info.in_color_space = gray ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, quality, TRUE);
  jpeg_start_compress(&info, TRUE);
  for (std::int64_t row = 0; row < pixels.size(0); ++row) {
    check_cancelled();
    JSAMPROW samples = pixels.data<std::uint8_t>() + row * pixels.strides()[0];
    jpeg_write_scanlines(&info, &samples, 1);
  }
  jpeg_finish_compress(&info);
  return Buffer::copy_of({output.bytes.data(), output.bytes.size() - output.free_in_buffer});
}

Buffer encode_png(const Tensor& planes) {
  check_edge(planes, MediaFormat::png, INT32_MAX);
  std::vector<std::int64_t> channels{0, 1, 2, 3};
  channels.resize(static_cast<std::size_t>(planes.size(0)));
  const Tensor pixels = interleaved(planes, channels);
  return write_png({pixels.data<std::uint8_t>(), pixels.nbytes()}, pixels.size(0), pixels.size(1));
}

Buffer encode_webp(const Tensor& planes, int quality) {
  check_edge(planes, MediaFormat::webp, WEBP_MAX_DIMENSION);
  const bool alpha = planes.size(0) % 2 == 0;
  std::vector<std::int64_t> channels{0, 1, 2};
  if (planes.size(0) < 3) {
    channels = {0, 0, 0};
  }
  if (alpha) {
    channels.push_back(planes.size(0) - 1);
  }
  const Tensor pixels = interleaved(planes, channels);

  WebPConfig config{};
  WebPConfigInit(&config);
  config.lossless = config.exact = quality == 100 ? 1 : 0;
  // When lossless, it is the effort, and the default is a good one.
  config.quality = config.lossless != 0 ? config.quality : static_cast<float>(quality);
  WebPMemoryWriter output{};
  WebPMemoryWriterInit(&output);
  const std::unique_ptr<WebPMemoryWriter, void (*)(WebPMemoryWriter*)> output_owner(
      &output, &WebPMemoryWriterClear);
  WebPPicture picture{};
  WebPPictureInit(&picture);
  const std::unique_ptr<WebPPicture, void (*)(WebPPicture*)> picture_owner(&picture,
                                                                           &WebPPictureFree);
  picture.use_argb = config.lossless;
  picture.height = static_cast<int>(pixels.size(0));
  picture.width = static_cast<int>(pixels.size(1));
  picture.writer = &WebPMemoryWrite;
  picture.custom_ptr = &output;
  const auto take = alpha ? &WebPPictureImportRGBA : &WebPPictureImportRGB;
  if (take(&picture, pixels.data<std::uint8_t>(), static_cast<int>(pixels.strides()[0])) == 0 ||
      WebPEncode(&config, &picture) == 0) {
    fail(MediaFormat::webp,
         fmt::format("libwebp's error {}", static_cast<int>(picture.error_code)));
  }
  return Buffer::copy_of({reinterpret_cast<const char*>(output.mem), output.size});
}

}  // namespace

Buffer encode(const Tensor& pixels, const EncodeOptions& options) {
  if (pixels.dtype() != DType::uint8 || pixels.dim() != 3 || pixels.numel() == 0 ||
      pixels.size(0) > 4) {
    throw std::invalid_argument(
        fmt::format("an image to encode is uint8 [C, H, W] with 1 to 4 channels, not {} {}",
                    name_of(pixels.dtype()), to_string(pixels.shape())));
  }
  if (options.quality < 1 || options.quality > 100) {
    throw std::invalid_argument(fmt::format("quality is from 1 to 100, not {}", options.quality));
  }
  switch (options.format) {
    case MediaFormat::jpeg:
      return encode_jpeg(pixels, options.quality);
    case MediaFormat::png:
      return encode_png(pixels);
    case MediaFormat::webp:
      return encode_webp(pixels, options.quality);
    default:
      throw std::invalid_argument(fmt::format("images can be written as JPEG, PNG or WebP, not {}",
                                              name_of(options.format)));
  }
}

}  // namespace hr::image
