#include "datapipes/codecs/pnm.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/cancellation.h"
#include "base/text.h"
#include "datapipes/codecs/byte_order.h"

namespace hr::image {
namespace {

bool is_space(char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

class PnmReader final : public ImageReader {
 public:
  explicit PnmReader(const Encoded& file) : file_(file), plain_(file.bytes[1] < '4') {
    size_.width = header_number();
    size_.height = header_number();
    largest_ = file.format == MediaFormat::pbm ? 1 : header_number();
    if (largest_ == 0 || largest_ > UINT16_MAX) {
      file.throw_undecodable(
          fmt::format("its samples go up to {}, and that must be from 1 to 65535", largest_));
    }
    skip_comment();
    at_ = std::min(at_ + 1, file.bytes.size());
  }

  Header header() const override {
    const bool colored = file_.format == MediaFormat::ppm;
    return {.format = file_.format,
            .size = size_,
            .color = colored ? Color::rgb : Color::gray,
            .channels = colored ? 3 : 1,
            .dtype = largest_ > UINT8_MAX ? DType::uint16 : DType::uint8};
  }

  Raster stored() override {
    const Header shape = header();
    const Tensor pixels = blank_pixels(size_, shape.channels, shape.dtype);
    const auto count = static_cast<std::size_t>(pixels.numel());
    std::size_t found = 0;
    if (file_.format == MediaFormat::pbm && !plain_) {
      found = read_bits(pixels.data<std::uint8_t>());
    } else if (largest_ == UINT8_MAX && !plain_) {
      found = file_.bytes.copy(reinterpret_cast<char*>(pixels.raw_data()), count, at_);
    } else if (shape.dtype == DType::uint8) {
      found = read_samples(pixels.data<std::uint8_t>(), count);
    } else {
      found = read_samples(pixels.data<std::uint16_t>(), count);
    }
    if (found < count && !file_.allow_truncated) {
      file_.throw_truncated();
    }
    return {.pixels = pixels, .color = shape.color};
  }

 private:
  /// Stops at the end of the line.
  void skip_comment() {
    if (part_of(file_.bytes, at_).starts_with('#')) {
      at_ = std::min(file_.bytes.find_first_of("\r\n", at_), file_.bytes.size());
    }
  }

  /// The next decimal number, or with `one_digit` its first digit. None at the end of the file.
  std::optional<std::uint32_t> next_number(bool one_digit) {
    const std::string_view text = file_.bytes;
    for (skip_comment(); at_ < text.size() && is_space(text[at_]); skip_comment()) {
      ++at_;
    }
    if (at_ == text.size()) {
      return std::nullopt;
    }
    const std::size_t start = at_;
    std::uint64_t number = 0;
    while (at_ < text.size() && is_digit(text[at_]) && number <= UINT32_MAX &&
           !(one_digit && at_ > start)) {
      number = 10 * number + static_cast<std::uint64_t>(text[at_++] - '0');
    }
    if (at_ == start || number > UINT32_MAX) {
      file_.throw_undecodable(fmt::format("it has {} at byte {}, where a number should be",
                                          quote(text.substr(start, 12)), with_commas(start)));
    }
    return static_cast<std::uint32_t>(number);
  }

  std::uint32_t header_number() {
    const std::optional<std::uint32_t> number = next_number(false);
    if (!number || at_ == file_.bytes.size()) {
      file_.throw_truncated();
    }
    return *number;
  }

  std::optional<std::uint32_t> next_binary(std::size_t width) {
    if (at_ + width > file_.bytes.size()) {
      return std::nullopt;
    }
    at_ += width;
    return big_at(file_.bytes, at_ - width, width);
  }

  /// These two return how many samples there were.
  std::size_t read_bits(std::uint8_t* target) const {
    const auto width = static_cast<std::size_t>(size_.width);
    const std::size_t stride = (width + 7) / 8;
    const std::size_t rows =
        std::min((file_.bytes.size() - at_) / stride, static_cast<std::size_t>(size_.height));
    for (std::size_t row = 0; row < rows; ++row, target += width) {
      check_cancelled();
      unpack_bits(file_.data() + at_ + row * stride, 1, width, true, target);
      std::transform(target, target + width, target, std::bit_not<std::uint8_t>());
    }
    return rows * width;
  }

  template <class Sample>
  std::size_t read_samples(Sample* target, std::size_t count) {
    const bool bitmap = file_.format == MediaFormat::pbm;
    constexpr double kFull = std::numeric_limits<Sample>::max();
    for (std::size_t i = 0; i < count; ++i) {
      if (i % 65536 == 0) {
        check_cancelled();
      }
      const std::optional<std::uint32_t> sample =
          plain_ ? next_number(bitmap) : next_binary(sizeof(Sample));
      if (!sample) {
        return i;
      }
      if (*sample > largest_) {
        file_.throw_undecodable(
            fmt::format("the sample before byte {} is {}, and the header allows at most {}",
                        with_commas(at_), *sample, largest_));
      }
      const double level = bitmap ? 1 - *sample : *sample;
      target[i] = static_cast<Sample>(std::rint(level / largest_ * kFull));
    }
    return count;
  }

  Encoded file_;
  bool plain_;
  std::size_t at_ = 2;
  Size size_;
  std::uint32_t largest_ = 1;
};

}  // namespace

std::unique_ptr<ImageReader> open_pnm(const Encoded& file) {
  return std::make_unique<PnmReader>(file);
}

}  // namespace hr::image
