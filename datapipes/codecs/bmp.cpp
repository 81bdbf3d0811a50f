#include "datapipes/codecs/bmp.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/cancellation.h"
#include "datapipes/codecs/byte_order.h"

namespace hr::image {
namespace {

constexpr std::size_t kFileHeaderBytes = 14;

/// The sizes of the second header: OS/2's first, Windows', the first with an alpha mask, and OS/2's
/// second, which has no masks.
constexpr std::uint32_t kCoreHeader = 12;
constexpr std::uint32_t kInfoHeader = 40;
constexpr std::uint32_t kAlphaHeader = 56;
constexpr std::uint32_t kOs2Header = 64;

enum Compression : std::uint32_t {
  kPlain = 0,
  kRuns8 = 1,
  kRuns4 = 2,
  kMasks = 3,
  kAlphaMasks = 6,
};

/// The bits of a pixel that hold one channel.
class Field {
 public:
  Field() = default;
  explicit Field(std::uint32_t mask)
      : shift_(mask == 0 ? 0 : std::countr_zero(mask)), largest_(mask >> shift_) {}

  bool exists() const { return largest_ != 0; }

  std::uint8_t of(std::uint32_t pixel) const {
    const std::uint64_t sample = (pixel >> shift_) & largest_;
    return static_cast<std::uint8_t>(largest_ == 255 || !exists() ? sample
                                                                  : sample * 255 / largest_);
  }

 private:
  int shift_ = 0;
  std::uint32_t largest_ = 0;
};

class BmpReader final : public ImageReader {
 public:
  explicit BmpReader(const Encoded& file) : file_(file) {
    const std::uint32_t header_bytes = little_at(file.bytes, kFileHeaderBytes, 4);
    const std::string_view info = part_of(file.bytes, kFileHeaderBytes, header_bytes);
    if (info.size() < std::max(header_bytes, kCoreHeader)) {
      file.throw_truncated();
    }
    const bool core = header_bytes == kCoreHeader;
    const auto height = static_cast<std::int32_t>(little_at(info, core ? 6 : 8, core ? 2 : 4));
    size_ = {std::abs(std::int64_t{height}),
             static_cast<std::int32_t>(little_at(info, 4, core ? 2 : 4))};
    top_down_ = height < 0;
    bits_ = little_at(info, core ? 10 : 14, 2);
    compression_ = little_at(info, 16, 4);
    check_kind(header_bytes);

    std::size_t end = kFileHeaderBytes + header_bytes;
    if (bits_ <= 8) {
      end += read_palette(part_of(file.bytes, end), little_at(info, 32, 4), core ? 3 : 4);
    } else {
      end = std::max(end, read_masks(header_bytes));
    }
    // Some writers leave the offset 0.
    const std::size_t offset = little_at(file.bytes, 10, 4);
    data_ = part_of(file.bytes, offset <= kFileHeaderBytes + header_bytes ? end : offset);
  }

  Header header() const override {
    const bool alpha = fields_[3].exists();
    return {.format = file_.format,
            .size = size_,
            .color = color_,
            .channels = bits_ <= 8 ? 1
                        : alpha    ? 4
                                   : 3,
            .transparent = alpha};
  }

  Raster stored() override {
    const Header shape = header();
    const Tensor pixels = blank_pixels(size_, shape.channels, DType::uint8);
    if (compression_ == kRuns8 || compression_ == kRuns4) {
      read_runs(pixels);
    } else {
      read_rows(pixels);
    }
    return {.pixels = pixels, .color = color_, .alpha = shape.transparent, .palette = palette_};
  }

 private:
  void check_kind(std::uint32_t header_bytes) const {
    const bool masked = compression_ == kMasks || compression_ == kAlphaMasks;
    const bool known =
        (compression_ == kPlain && bits_ <= 32 && (std::has_single_bit(bits_) || bits_ == 24)) ||
        (compression_ == kRuns8 && bits_ == 8) || (compression_ == kRuns4 && bits_ == 4) ||
        (masked && header_bytes != kOs2Header && (bits_ == 16 || bits_ == 32));
    if (!known) {
      file_.throw_undecodable(
          fmt::format("compression {} with {} bits a pixel is not supported", compression_, bits_));
    }
  }

  /// Returns how many bytes the palette has.
  std::size_t read_palette(std::string_view table, std::size_t stated, std::size_t entry_bytes) {
    const std::size_t count = stated == 0 ? std::size_t{1} << bits_ : stated;
    palette_.assign(256, {0, 0, 0, 255});
    bool ramp = count == 256;
    for (std::size_t index = 0; index < std::min(count, palette_.size()); ++index) {
      const std::uint32_t color = little_at(table, index * entry_bytes, 3);
      palette_[index] = {static_cast<std::uint8_t>(color >> 16),
                         static_cast<std::uint8_t>(color >> 8), static_cast<std::uint8_t>(color),
                         255};
      ramp = ramp && color == index * 0x010101;
    }
    color_ = ramp ? Color::gray : Color::palette;
    return count * entry_bytes;
  }

  /// Returns where the masks end, if the file has any.
  std::size_t read_masks(std::uint32_t header_bytes) {
    if (compression_ == kPlain) {
      fields_ = bits_ == 16 ? std::array{Field(0x7C00), Field(0x3E0), Field(0x1F), Field()}
                            : std::array{Field(0xFF0000), Field(0xFF00), Field(0xFF), Field()};
      return 0;
    }
    const std::size_t count = compression_ == kAlphaMasks || header_bytes >= kAlphaHeader ? 4 : 3;
    std::size_t at = kFileHeaderBytes + kInfoHeader;
    for (std::size_t channel = 0; channel < count; ++channel, at += 4) {
      fields_[channel] = Field(little_at(file_.bytes, at, 4));
    }
    return at;
  }

  /// Rows are counted in the order of the file.
  std::uint8_t* row_of(const Tensor& pixels, std::int64_t row) const {
    return pixels.data<std::uint8_t>() +
           (top_down_ ? row : size_.height - 1 - row) * pixels.strides()[0];
  }

  void read_rows(const Tensor& pixels) const {
    const auto width = static_cast<std::size_t>(size_.width);
    const std::size_t row_bytes = (width * bits_ + 7) / 8;
    const std::size_t stride = (row_bytes + 3) / 4 * 4;
    // The padding of the last row is often left out.
    const auto present = static_cast<std::int64_t>((data_.size() + stride - row_bytes) / stride);
    if (present < size_.height && !file_.allow_truncated) {
      file_.throw_truncated();
    }
    const auto* source = reinterpret_cast<const std::uint8_t*>(data_.data());
    for (std::int64_t row = 0; row < std::min(present, size_.height); ++row) {
      check_cancelled();
      convert_row(source + static_cast<std::size_t>(row) * stride, width, row_of(pixels, row));
    }
  }

  void convert_row(const std::uint8_t* source, std::size_t width, std::uint8_t* target) const {
    if (bits_ < 8) {
      unpack_bits(source, static_cast<int>(bits_), width, false, target);
    } else if (bits_ == 8) {
      std::copy_n(source, width, target);
    } else if (bits_ == 24) {
      for (std::size_t at = 0; at < 3 * width; at += 3) {
        target[at] = source[at + 2];
        target[at + 1] = source[at + 1];
        target[at + 2] = source[at];
      }
    } else {
      const std::array<Field, 4> fields = fields_;
      const std::size_t channels = fields[3].exists() ? 4 : 3;
      const std::size_t step = bits_ / 8;
      for (std::size_t x = 0; x < width; ++x, source += step) {
        std::uint32_t pixel = source[0] | std::uint32_t{source[1]} << 8;
        pixel |= step == 4 ? std::uint32_t{source[2]} << 16 | std::uint32_t{source[3]} << 24 : 0;
        for (std::size_t channel = 0; channel < channels; ++channel) {
          *target++ = fields[channel].of(pixel);
        }
      }
    }
  }

  /// Pixels that the runs skip keep index 0, and those past the end of a row are dropped.
  void read_runs(const Tensor& pixels) const {
    constexpr std::uint32_t kEndOfRow = 0;
    constexpr std::uint32_t kEndOfImage = 1;
    constexpr std::uint32_t kJump = 2;
    std::int64_t x = 0;
    std::int64_t row = 0;
    // Takes `count` indices from the bytes at `at`, or with a `step` of 0 from that one byte.
    const auto put = [&](std::size_t at, std::size_t step, std::size_t count) {
      std::uint8_t* target = row_of(pixels, row);
      for (std::size_t i = 0; i < count && x < size_.width; ++i) {
        const std::uint32_t byte = little_at(data_, at + step * (i * bits_ / 8), 1);
        const std::uint32_t half = i % 2 == 0 ? byte >> 4 : byte & 15;
        target[x++] = static_cast<std::uint8_t>(bits_ == 8 ? byte : half);
      }
    };
    std::size_t at = 0;
    while (row < size_.height && at + 2 <= data_.size()) {
      const std::uint32_t count = little_at(data_, at, 1);
      const std::uint32_t code = little_at(data_, at + 1, 1);
      at += 2;
      if (count > 0) {
        put(at - 1, 0, count);
      } else if (code == kEndOfImage) {
        return;
      } else if (code == kEndOfRow) {
        check_cancelled();
        x = 0;
        ++row;
      } else if (code == kJump) {
        x += little_at(data_, at, 1);
        row += little_at(data_, at + 1, 1);
        at += 2;
      } else {
        put(at, 1, code);
        at += (code * bits_ + 15) / 16 * 2;
      }
    }
    const bool complete = row + (x >= size_.width ? 1 : 0) >= size_.height && at <= data_.size();
    if (!complete && !file_.allow_truncated) {
      file_.throw_truncated();
    }
  }

  Encoded file_;
  Size size_;
  bool top_down_ = false;
  std::uint32_t bits_ = 0;
  std::uint32_t compression_ = kPlain;
  Color color_ = Color::rgb;
  std::vector<Rgba> palette_;
  std::array<Field, 4> fields_{};
  std::string_view data_;
};

}  // namespace

std::unique_ptr<ImageReader> open_bmp(const Encoded& file) {
  return std::make_unique<BmpReader>(file);
}

}  // namespace hr::image
