#include "datapipes/codecs/image_codec.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/limits.h"
#include "base/stage_clock.h"
#include "base/text.h"
#include "datapipes/codecs/bmp.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/jpeg.h"
#include "datapipes/codecs/orientation.h"
#include "datapipes/codecs/png.h"
#include "datapipes/codecs/pnm.h"
#include "datapipes/codecs/scratch.h"
#include "datapipes/codecs/tiff.h"
#include "datapipes/codecs/webp.h"

namespace hr::image {
namespace {

/// As in libpng. Each row and column costs more memory than its pixels do.
constexpr std::int64_t kMaxEdge = 1'000'000;

std::unique_ptr<ImageReader> reader_of(const Encoded& file) {
  switch (file.format) {
    case MediaFormat::jpeg:
      return open_jpeg(file);
    case MediaFormat::png:
      return open_png(file);
    case MediaFormat::webp:
      return open_webp(file);
    case MediaFormat::tiff:
      return open_tiff(file);
    case MediaFormat::bmp:
      return open_bmp(file);
    default:
      return open_pnm(file);
  }
}

void check_limits(const Header& header, std::string_view name) {
  const Size size = header.size;
  const auto refuse = [&](const std::string& reason) {
    throw DataError(
        fmt::format("{} is {} by {} pixels; {}", quote(name), size.width, size.height, reason));
  };
  if (size.height <= 0 || size.width <= 0) {
    refuse("an image needs at least one");
  }
  const auto pixels =
      static_cast<std::uint64_t>(size.height) * static_cast<std::uint64_t>(size.width);
  if (pixels > limits().image_pixels) {
    refuse(
        fmt::format("the limit, image_pixels, is {} in all", with_commas(limits().image_pixels)));
  }
  if (std::max(size.height, size.width) > kMaxEdge) {
    refuse(fmt::format("the limit is {} on an edge", with_commas(kMaxEdge)));
  }
  // A TIFF may have thousands of channels. Four of 16 bits are what any image may have.
  const std::uint64_t pixel_bytes =
      static_cast<std::uint64_t>(header.channels) * item_size(header.dtype);
  if (pixel_bytes > 8 && pixels * pixel_bytes > limits().member_bytes) {
    refuse(fmt::format("with {} bytes each, they pass the limit, member_bytes, of {}", pixel_bytes,
                       with_commas(limits().member_bytes)));
  }
}

void check_mode(const Header& header, ImageMode mode, std::string_view name) {
  if (mode == ImageMode::unchanged) {
    return;
  }
  const auto refuse = [&](const std::string& reason) {
    throw DataError(
        fmt::format("{} {}. The mode UNCHANGED gives it as it is.", quote(name), reason));
  };
  const bool one_band = header.color == Color::gray || header.color == Color::palette;
  if (one_band && header.channels > (header.transparent ? 2 : 1)) {
    refuse(fmt::format("has {} channels that are not colours", header.channels));
  }
  if (mode == ImageMode::palette && !one_band) {
    refuse("is in colour, so it has no palette indices");
  }
  if (mode != ImageMode::palette && header.dtype != DType::uint8 && header.dtype != DType::uint16) {
    refuse(
        fmt::format("has {} samples, whose black and white are not known", name_of(header.dtype)));
  }
}

/// Pillow's luma, in all three colours.
class GraySink final : public RowSink {
 public:
  GraySink(std::int64_t width, RowSink& next)
      : stride_(static_cast<std::size_t>(width) * kPixelBytes), next_(next) {}

  void take(const Rows& rows) override {
    constexpr std::size_t kStripRows = 16;
    for (std::size_t done = 0; done < rows.count; done += kStripRows) {
      const std::size_t count = std::min(kStripRows, rows.count - done);
      strip_.resize(count * stride_ + kRowSlack);
      for (std::size_t row = 0; row < count; ++row) {
        convert(rows.data + (done + row) * rows.stride, stride_, &strip_[row * stride_]);
      }
      next_.take({strip_.data(), stride_, count});
    }
  }

 private:
  static void convert(const std::uint8_t* source, std::size_t size,
                      std::uint8_t* __restrict target) {
    for (std::size_t at = 0; at < size; at += kPixelBytes) {
      const unsigned sum = source[at] * 19595U + source[at + 1] * 38470U + source[at + 2] * 7471U;
      target[at] = target[at + 1] = target[at + 2] =
          static_cast<std::uint8_t>((sum + 0x8000) >> 16);
      target[at + 3] = source[at + 3];
    }
  }

  std::size_t stride_;
  RowSink& next_;
  std::vector<std::uint8_t> strip_;
};

/// Fills a [C, H, W] tensor. The second of two channels is alpha.
class PlanarSink final : public RowSink {
 public:
  explicit PlanarSink(const Tensor& target) : target_(target) {}

  void take(const Rows& rows) override {
    const std::int64_t channels = target_.size(0);
    const auto width = static_cast<std::size_t>(target_.size(2));
    for (std::size_t row = 0; row < rows.count; ++row, done_ += width) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const std::uint8_t* source =
            rows.data + row * rows.stride + (channels == 2 ? 3 * channel : channel);
        std::uint8_t* __restrict plane =
            target_.data<std::uint8_t>() + channel * target_.strides()[0] + done_;
        for (std::size_t x = 0; x < width; ++x) {
          plane[x] = source[x * kPixelBytes];
        }
      }
    }
  }

 private:
  const Tensor& target_;
  std::size_t done_ = 0;
};

/// An image whose header has been read and checked, to be decoded once.
class OpenImage {
 public:
  OpenImage(std::span<const std::uint8_t> bytes, std::string_view name, const ImageOptions& options,
            const Shortcuts& shortcuts = {})
      : mode_(options.mode), reduction_(shortcuts.reduction) {
    const std::optional<MediaFormat> format = format_by_signature(as_text(bytes));
    if (!format || !is_image(*format)) {
      throw_unrecognized(as_text(bytes), name, "a JPEG, PNG, WebP, TIFF, BMP or PNM image");
    }
    reader_ = reader_of({as_text(bytes), name, *format, options.allow_truncated, shortcuts});
    header_ = reader_->header();
    check_limits(header_, name);
    check_mode(header_, mode_, name);
    header_.orientation = options.apply_exif_orientation ? reader_->orientation() : 1;
  }

  const Header& header() const { return header_; }
  Size size() const { return upright_size(header_.size, header_.orientation); }

  Abilities abilities() const {
    Abilities found = reader_->abilities();
    // Turning would move a partial pixel from the far edge to the near one, and all others with it.
    const std::int64_t edges = header_.size.height | header_.size.width;
    while (header_.orientation != 1 && edges % found.largest_reduction != 0) {
      found.largest_reduction /= 2;
    }
    return found;
  }

  void read(const Rect& region, RowSink& sink) {
    const bool gray = mode_ == ImageMode::gray || mode_ == ImageMode::gray_alpha;
    if (gray && header_.color != Color::gray) {
      GraySink luma(region.width, sink);
      read_upright(region, luma);
    } else {
      read_upright(region, sink);
    }
  }

  Tensor planes() {
    if (mode_ == ImageMode::unchanged || mode_ == ImageMode::palette) {
      const Tensor all = upright(reader_->stored().pixels, header_.orientation).permute({2, 0, 1});
      return (mode_ == ImageMode::palette ? all.narrow(0, 0, 1) : all).contiguous();
    }
    const auto [height, width] = size();
    // torchvision numbers these four modes by their channels.
    Tensor target = Tensor::empty({static_cast<int>(mode_), height, width}, DType::uint8);
    PlanarSink sink(target);
    read({0, 0, height, width}, sink);
    return target;
  }

 private:
  void read_upright(const Rect& region, RowSink& sink) {
    if (header_.orientation == 1) {
      reader_->read(region, sink);
      return;
    }
    const Size stored{header_.size.height / reduction_, header_.size.width / reduction_};
    const Rect source = stored_region(region, stored, header_.orientation);
    const Tensor pixels = collect_rows({source.height, source.width}, kPixelBytes,
                                       [&](RowSink& rows) { reader_->read(source, rows); });
    send_rows({.pixels = upright(pixels, header_.orientation), .alpha = header_.transparent},
              {0, 0, region.height, region.width}, sink);
  }

  ImageMode mode_;
  int reduction_;
  std::unique_ptr<ImageReader> reader_;
  Header header_;
};

}  // namespace

Header read_header(std::span<const std::uint8_t> bytes, std::string_view name) {
  return OpenImage(bytes, name, {.mode = ImageMode::unchanged, .apply_exif_orientation = true})
      .header();
}

Size read_size(std::span<const std::uint8_t> bytes, std::string_view name,
               const ImageOptions& options) {
  return OpenImage(bytes, name, options).size();
}

Outline read_outline(std::span<const std::uint8_t> bytes, std::string_view name,
                     const ImageOptions& options) {
  const OpenImage image(bytes, name, options);
  return {image.size(), image.abilities()};
}

void decode(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
            RowSink& sink, const ImageOptions& options, const Shortcuts& shortcuts) {
  const Timed timed(Activity::decode);
  OpenImage(bytes, name, options, shortcuts).read(region, sink);
}

void learn_seek_table(std::span<const std::uint8_t> bytes, std::string_view name,
                      SeekKeeper& keeper) {
  if (format_by_signature(as_text(bytes)) == MediaFormat::jpeg &&
      read_outline(bytes, name).abilities.seeks) {
    with_scratch([&] { learn_seek_table({as_text(bytes), name, MediaFormat::jpeg}, keeper); });
  }
}

Tensor decode(std::span<const std::uint8_t> bytes, std::string_view name,
              const ImageOptions& options) {
  const Timed timed(Activity::decode);
  Tensor pixels;
  with_scratch([&] { pixels = OpenImage(bytes, name, options).planes(); });
  return pixels;
}

}  // namespace hr::image
