#include "datapipes/codecs/raster.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include "base/cancellation.h"

namespace hr::image {
namespace {

constexpr std::size_t kStripRows = 16;

std::uint8_t upper_byte(std::uint8_t sample) {
  return sample;
}

std::uint8_t upper_byte(std::uint16_t sample) {
  return static_cast<std::uint8_t>(sample >> 8);
}

std::size_t channels_of(Color color) {
  return color == Color::cmyk ? 4 : color == Color::rgb ? 3 : 1;
}

template <class Sample>
void convert_row(const Raster& raster, const Sample* source, std::size_t count,
                 std::uint8_t* target) {
  const auto step = static_cast<std::size_t>(raster.pixels.size(2));
  std::size_t first = 0;
  const auto each = [&](auto color_of) {
    for (std::size_t x = first; x < count; ++x) {
      const Rgba color = color_of(source + x * step);
      std::memcpy(target + x * kPixelBytes, color.data(), kPixelBytes);
    }
  };
  switch (raster.color) {
    case Color::gray:
      each([](const Sample* pixel) {
        const std::uint8_t level = upper_byte(pixel[0]);
        return Rgba{level, level, level, 255};
      });
      break;
    case Color::palette:
      each([&](const Sample* pixel) { return raster.palette[upper_byte(pixel[0])]; });
      break;
    case Color::rgb:
      if (sizeof(Sample) == 1 && count > 1) {
        // The usual case, a word at a time. The last pixel's word would pass the end of the row.
        for (std::size_t x = 0; x + 1 < count; ++x) {
          std::memcpy(target + x * kPixelBytes, source + x * step, kPixelBytes);
          target[x * kPixelBytes + 3] = 255;
        }
        first = count - 1;
      }
      each([](const Sample* pixel) {
        return Rgba{upper_byte(pixel[0]), upper_byte(pixel[1]), upper_byte(pixel[2]), 255};
      });
      break;
    case Color::cmyk:
      each([](const Sample* pixel) {
        const unsigned white = 255U - upper_byte(pixel[3]);
        return Rgba{without_ink(upper_byte(pixel[0]), white),
                    without_ink(upper_byte(pixel[1]), white),
                    without_ink(upper_byte(pixel[2]), white), 255};
      });
      break;
  }
  const std::size_t alpha = channels_of(raster.color);
  for (std::size_t x = 0; raster.alpha && x < count; ++x) {
    std::uint8_t* pixel = target + x * kPixelBytes;
    pixel[3] = upper_byte(source[x * step + alpha]);
    for (int channel = 0; raster.premultiplied && channel < 3; ++channel) {
      pixel[channel] = static_cast<std::uint8_t>(
          pixel[3] == 0 ? 0 : std::min(255, pixel[channel] * 255 / pixel[3]));
    }
  }
}

class Collector final : public RowSink {
 public:
  explicit Collector(const Tensor& pixels)
      : next_(pixels.data<std::uint8_t>()),
        width_(static_cast<std::size_t>(pixels.size(1))),
        channels_(static_cast<std::size_t>(pixels.size(2))) {}

  void take(const Rows& rows) override {
    for (std::size_t row = 0; row < rows.count; ++row, next_ += width_ * channels_) {
      const std::uint8_t* source = rows.data + row * rows.stride;
      if (channels_ == kPixelBytes) {
        std::copy_n(source, width_ * kPixelBytes, next_);
        continue;
      }
      for (std::size_t channel = 0; channel < channels_; ++channel) {
        for (std::size_t x = 0; x < width_; ++x) {
          next_[x * channels_ + channel] = source[x * kPixelBytes + channel];
        }
      }
    }
  }

 private:
  std::uint8_t* next_;
  std::size_t width_;
  std::size_t channels_;
};

}  // namespace

Tensor blank_pixels(Size size, int channels, DType dtype) {
  const auto count = static_cast<std::size_t>(size.height * size.width * channels);
  std::unique_ptr<void, void (*)(void*)> memory(std::calloc(count, item_size(dtype)), &std::free);
  if (!memory) {
    throw std::bad_alloc();
  }
  void* data = memory.get();
  Tensor pixels =
      Tensor::from_blob(data, dtype, {size.height, size.width, channels},
                        {size.width * channels, channels, 1}, [data] { std::free(data); });
  std::ignore = memory.release();
  return pixels;
}

void send_rows(const Raster& raster, const Rect& region, RowSink& sink) {
  const Tensor& pixels = raster.pixels;
  const auto width = static_cast<std::size_t>(region.width);
  const auto height = static_cast<std::size_t>(region.height);
  const std::size_t stride = width * kPixelBytes;
  std::vector<std::uint8_t> strip(std::min(kStripRows, height) * stride + kRowSlack);
  std::int64_t first = region.top * pixels.strides()[0] + region.left * pixels.size(2);
  for (std::size_t done = 0; done < height; done += kStripRows) {
    check_cancelled();
    const std::size_t count = std::min(kStripRows, height - done);
    for (std::size_t row = 0; row < count; ++row, first += pixels.strides()[0]) {
      if (pixels.dtype() == DType::uint8) {
        convert_row(raster, pixels.data<std::uint8_t>() + first, width, &strip[row * stride]);
      } else {
        convert_row(raster, pixels.data<std::uint16_t>() + first, width, &strip[row * stride]);
      }
    }
    sink.take({strip.data(), stride, count});
  }
}

Tensor collect_rows(Size size, int channels, const std::function<void(RowSink&)>& read) {
  Tensor pixels = Tensor::empty({size.height, size.width, channels}, DType::uint8);
  Collector collector(pixels);
  read(collector);
  return pixels;
}

void unpack_bits(const std::uint8_t* packed, int bits, std::size_t count, bool stretch,
                 std::uint8_t* target) {
  const unsigned largest = (1U << bits) - 1;
  const unsigned factor = stretch ? 255 / largest : 1;
  const auto width = static_cast<std::size_t>(bits);
  for (std::size_t i = 0, bit = 0; i < count; ++i, bit += width) {
    const unsigned sample = (packed[bit / 8] >> (8 - width - bit % 8)) & largest;
    target[i] = static_cast<std::uint8_t>(sample * factor);
  }
}

}  // namespace hr::image
