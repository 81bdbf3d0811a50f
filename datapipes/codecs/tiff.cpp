#include "datapipes/codecs/tiff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/cancellation.h"
#include "datapipes/codecs/tiff_handle.h"

namespace hr::image {
namespace {

/// Spreads samples of 3 to 15 bits over whole ones, stretched to their range.
template <class Sample>
void unpack_samples(const std::uint8_t* packed, int bits, std::size_t count, Sample* target) {
  const std::uint32_t largest = (1U << bits) - 1;
  std::uint32_t pending = 0;
  int pending_bits = 0;
  for (std::size_t i = 0; i < count; ++i) {
    for (; pending_bits < bits; pending_bits += 8) {
      pending = pending << 8 | *packed++;
    }
    pending_bits -= bits;
    const std::uint32_t sample = (pending >> pending_bits) & largest;
    target[i] = static_cast<Sample>(sample * static_cast<Sample>(~0U) / largest);
  }
}

class TiffReader final : public ImageReader {
 public:
  explicit TiffReader(const Encoded& file)
      : file_(file),
        tiff_(file_),
        bits_(short_tag(TIFFTAG_BITSPERSAMPLE, 1)),
        planar_(short_tag(TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE) {
    header_ = {.format = file.format,
               .size = {long_tag(TIFFTAG_IMAGELENGTH, 0), long_tag(TIFFTAG_IMAGEWIDTH, 0)},
               .channels = short_tag(TIFFTAG_SAMPLESPERPIXEL, 1)};
    if (choose_color()) {
      choose_dtype();
      find_alpha();
    } else {
      converted_ = true;
      header_.color = Color::rgb;
      header_.channels = 3;
    }
  }

  Header header() const override { return header_; }
  int orientation() const override { return std::clamp(short_tag(TIFFTAG_ORIENTATION, 1), 1, 8); }

  Raster stored() override {
    const Size block = block_size();
    if (converted_) {
      return {.pixels = converted()};
    }
    const Tensor pixels = blank_pixels(header_.size, header_.channels, header_.dtype);
    read_blocks(block, pixels);
    return {.pixels = pixels,
            .color = header_.color,
            .alpha = header_.transparent,
            .premultiplied = premultiplied_,
            .palette = header_.color == Color::palette ? palette() : std::vector<Rgba>()};
  }

 private:
  int short_tag(std::uint32_t name, std::uint16_t absent) const { return tiff_.tag(name, absent); }
  std::int64_t long_tag(std::uint32_t name, std::uint32_t absent) const {
    return tiff_.tag(name, absent);
  }
  bool tiled() const { return TIFFIsTiled(tiff_.get()) != 0; }

  /// False for the colour spaces that are left to libtiff's own conversion.
  bool choose_color() {
    const int channels = header_.channels;
    const int compression = short_tag(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    const int space =
        short_tag(TIFFTAG_PHOTOMETRIC, channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    if (space == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && !planar_) {
      TIFFSetField(tiff_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      return channels == 3;
    }
    inverted_ = space == PHOTOMETRIC_MINISWHITE;
    if (inverted_ || space == PHOTOMETRIC_MINISBLACK) {
      header_.color = Color::gray;
      return true;
    }
    if (space == PHOTOMETRIC_PALETTE) {
      header_.color = Color::palette;
      return bits_ == 1 || bits_ == 2 || bits_ == 4 || bits_ == 8;
    }
    if (space == PHOTOMETRIC_SEPARATED) {
      header_.color = Color::cmyk;
      return channels >= 4 && short_tag(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK;
    }
    return space == PHOTOMETRIC_RGB && channels >= 3;
  }

  void choose_dtype() {
    const int format = short_tag(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    std::optional<DType> dtype;
    if (format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) {
      const int bytes = bits_ < 16 || bits_ % 8 == 0 ? (bits_ + 7) / 8 : 0;
      dtype = find_dtype(DTypeKind::unsigned_integer, static_cast<std::size_t>(bytes));
    } else if ((format == SAMPLEFORMAT_INT || format == SAMPLEFORMAT_IEEEFP) && bits_ % 8 == 0) {
      dtype =
          find_dtype(format == SAMPLEFORMAT_INT ? DTypeKind::signed_integer : DTypeKind::floating,
                     static_cast<std::size_t>(bits_ / 8));
    }
    if (!dtype) {
      file_.throw_undecodable(
          fmt::format("samples of {} bits in format {} are not supported", bits_, format));
    }
    header_.dtype = *dtype;
    inverted_ = inverted_ && kind_of(*dtype) == DTypeKind::unsigned_integer;
  }

  void find_alpha() {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    const int colors = header_.color == Color::cmyk ? 4 : header_.color == Color::rgb ? 3 : 1;
    if (TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1 && count > 0 &&
        header_.channels > colors) {
      premultiplied_ = kinds[0] == EXTRASAMPLE_ASSOCALPHA;
      header_.transparent = premultiplied_ || kinds[0] == EXTRASAMPLE_UNASSALPHA;
    }
  }

  std::vector<Rgba> palette() const {
    const std::uint16_t* red = nullptr;
    const std::uint16_t* green = nullptr;
    const std::uint16_t* blue = nullptr;
    if (TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 1) {
      file_.throw_undecodable("its palette is missing");
    }
    const std::size_t count = std::size_t{1} << bits_;
    // Old writers stored 8-bit colours.
    const auto wide = [&](const std::uint16_t* levels) {
      return *std::max_element(levels, levels + count) > UINT8_MAX;
    };
    const int shift = wide(red) || wide(green) || wide(blue) ? 8 : 0;
    std::vector<Rgba> colors(256);
    for (std::size_t i = 0; i < count; ++i) {
      colors[i] = {static_cast<std::uint8_t>(red[i] >> shift),
                   static_cast<std::uint8_t>(green[i] >> shift),
                   static_cast<std::uint8_t>(blue[i] >> shift), 255};
    }
    return colors;
  }

  /// That of a strip or a tile. Tiles may stick out of the image, and by any amount.
  Size block_size() const {
    const auto [height, width] = header_.size;
    const Size block =
        tiled() ? Size{long_tag(TIFFTAG_TILELENGTH, 0), long_tag(TIFFTAG_TILEWIDTH, 0)}
                : Size{std::min(long_tag(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), height), width};
    if (block.height == 0 || block.width == 0) {
      file_.throw_undecodable("its strips or tiles are empty");
    }
    const auto covered = [](std::int64_t length, std::int64_t step) {
      const std::int64_t blocks = (length + step - 1) / step;
      return static_cast<double>(blocks * step);
    };
    constexpr double kSpareBytes = 64 << 20;
    const double pixel_bytes = header_.channels * static_cast<double>(item_size(header_.dtype));
    const double area = covered(height, block.height) * covered(width, block.width);
    if ((area - 4 * static_cast<double>(height * width)) * pixel_bytes > kSpareBytes) {
      file_.throw_undecodable(fmt::format("its tiles of {} by {} pixels dwarf its size of {} by {}",
                                          block.width, block.height, width, height));
    }
    return block;
  }

  /// False if the strip or tile is cut short, and that is allowed.
  bool read_block(std::uint32_t index, std::span<std::uint8_t> target) {
    TIFF* tiff = tiff_.get();
    tiff_.forget_errors();
    int failed = 0;
    const std::uint64_t offset = TIFFGetStrileOffsetWithErr(tiff, index, &failed);
    const std::uint64_t stated = TIFFGetStrileByteCount(tiff, index);
    const bool cut = offset > file_.bytes.size() || stated > file_.bytes.size() - offset;
    const auto size = static_cast<tmsize_t>(target.size());
    const tmsize_t count = tiled() ? TIFFReadEncodedTile(tiff, index, target.data(), size)
                                   : TIFFReadEncodedStrip(tiff, index, target.data(), size);
    if (count == size) {
      return true;
    }
    if (!cut || failed != 0) {
      tiff_.fail();
    }
    if (!file_.allow_truncated) {
      file_.throw_truncated();
    }
    return false;
  }

  void read_blocks(Size block, const Tensor& pixels) {
    const auto [height, width] = header_.size;
    const std::int64_t samples = block.width * (planar_ ? 1 : header_.channels);
    const std::int64_t stride = (samples * bits_ + 7) / 8;
    const Tensor memory = blank_pixels({block.height, stride}, 1, DType::uint8);
    const Tensor spread = blank_pixels({1, samples}, 1, header_.dtype);
    std::uint8_t* rows = memory.data<std::uint8_t>();
    std::uint32_t index = 0;
    for (int plane = 0; plane < (planar_ ? header_.channels : 1); ++plane) {
      for (std::int64_t top = 0; top < height; top += block.height) {
        for (std::int64_t left = 0; left < width; left += block.width, ++index) {
          check_cancelled();
          const std::int64_t count = std::min(block.height, height - top);
          const auto wanted = static_cast<std::size_t>((tiled() ? block.height : count) * stride);
          if (!read_block(index, {rows, wanted})) {
            continue;
          }
          for (std::int64_t row = 0; row < count; ++row) {
            const Rect place{top + row, left, 1, std::min(block.width, width - left)};
            put_row(whole_samples(rows + row * stride, spread), place, plane, pixels);
          }
        }
      }
    }
  }

  /// `row`, or if its samples are not whole bytes, `spread` filled from it.
  const std::uint8_t* whole_samples(const std::uint8_t* row, const Tensor& spread) const {
    const auto count = static_cast<std::size_t>(spread.numel());
    if (bits_ % 8 == 0) {
      return row;
    }
    if (8 % bits_ == 0) {
      unpack_bits(row, bits_, count, header_.color != Color::palette, spread.data<std::uint8_t>());
    } else if (bits_ < 8) {
      unpack_samples(row, bits_, count, spread.data<std::uint8_t>());
    } else {
      unpack_samples(row, bits_, count, spread.data<std::uint16_t>());
    }
    return reinterpret_cast<const std::uint8_t*>(spread.raw_data());
  }

  void put_row(const std::uint8_t* row, const Rect& place, int plane, const Tensor& pixels) const {
    const std::size_t item = item_size(header_.dtype);
    const std::size_t step = item * static_cast<std::size_t>(header_.channels);
    const auto count = static_cast<std::size_t>(place.width);
    auto* target = reinterpret_cast<std::uint8_t*>(pixels.raw_data()) +
                   static_cast<std::size_t>(place.top * header_.size.width + place.left) * step +
                   static_cast<std::size_t>(plane) * item;
    if (!planar_) {
      std::memcpy(target, row, count * step);
    }
    for (std::size_t byte = 0; byte < item; ++byte) {
      for (std::size_t x = 0; planar_ && x < count; ++x) {
        target[x * step + byte] = row[x * item + byte];
      }
      for (std::size_t x = 0; inverted_ && plane == 0 && x < count; ++x) {
        target[x * step + byte] ^= 0xFF;
      }
    }
  }

  /// YCbCr, Lab, LogLuv and the first kind of JPEG, as 8-bit RGB.
  Tensor converted() {
    const auto [height, width] = header_.size;
    const Tensor words = blank_pixels(header_.size, 1, DType::uint32);
    tiff_.forget_errors();
    // Asking for the orientation that it has leaves the rows as they are stored.
    if (TIFFReadRGBAImageOriented(tiff_.get(), static_cast<std::uint32_t>(width),
                                  static_cast<std::uint32_t>(height), words.data<std::uint32_t>(),
                                  orientation(), 1) != 1) {
      tiff_.fail();
    }
    Tensor pixels = blank_pixels(header_.size, 3, DType::uint8);
    std::uint8_t* target = pixels.data<std::uint8_t>();
    for (const std::uint32_t word : std::span(words.data<std::uint32_t>(), words.nbytes() / 4)) {
      *target++ = static_cast<std::uint8_t>(TIFFGetR(word));
      *target++ = static_cast<std::uint8_t>(TIFFGetG(word));
      *target++ = static_cast<std::uint8_t>(TIFFGetB(word));
    }
    return pixels;
  }

  Encoded file_;
  TiffHandle tiff_;
  int bits_;
  bool planar_;
  Header header_;
  bool inverted_ = false;
  bool premultiplied_ = false;
  bool converted_ = false;
};

}  // namespace

std::unique_ptr<ImageReader> open_tiff(const Encoded& file) {
  return std::make_unique<TiffReader>(file);
}

}  // namespace hr::image
