#include "datapipes/transforms/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "base/limits.h"
#include "base/text.h"

namespace hr::transforms {

void require(bool condition, const std::string& message) {
  if (!condition) {
    throw std::invalid_argument(message);
  }
}

void check_probability(double p) {
  require(p >= 0 && p <= 1, fmt::format("p must be from 0 to 1, not {}", p));
}

void check_size(const Size& size) {
  const auto limit = static_cast<std::int64_t>(limits().image_pixels);
  require(size.height > 0 && size.width > 0 && size.height <= limit / size.width,
          fmt::format("size must be positive and make at most {} pixels, not {}",
                      with_commas(limits().image_pixels), text_of(size)));
}

void check_fill(const Fill& fill) {
  const auto finite = [](double level) { return std::isfinite(level); };
  bool all = std::ranges::all_of(fill.levels, finite);
  for (const auto& [kind, levels] : fill.by_kind) {
    all = all && std::ranges::all_of(levels, finite);
  }
  require(all, "fill must be finite, not " + text_of(fill));
}

void check_range(std::string_view name, Range range, double least, double most) {
  if (range.first >= least && range.first <= range.second && range.second <= most) {
    return;
  }
  const std::string bounds = least == -kUnbounded ? "finite"
                             : most == kUnbounded ? fmt::format("finite and at least {}", least)
                                                  : fmt::format("from {} to {}", least, most);
  throw std::invalid_argument(
      fmt::format("{} must be (min, max) and {}, not {}", name, bounds, text_of(range)));
}

pixels::Sampling sampling_of(InterpolationMode mode) {
  require(mode <= InterpolationMode::bicubic,
          "a rotation or an affine map is nearest, bilinear or bicubic, not " + text_of(mode));
  return mode == InterpolationMode::bicubic    ? pixels::Sampling::bicubic
         : mode == InterpolationMode::bilinear ? pixels::Sampling::bilinear
                                               : pixels::Sampling::nearest;
}

std::int64_t rounded(double value) {
  return std::llrint(std::clamp(value, -1e18, 1e18));
}

std::string text_of(double number) {
  return fmt::format("{}", number);
}

std::string text_of(std::int64_t number) {
  return std::to_string(number);
}

std::string text_of(bool truth) {
  return truth ? "True" : "False";
}

std::string text_of(const Size& size) {
  return size.single ? text_of(size.height) : fmt::format("({}, {})", size.height, size.width);
}

std::string text_of(const Range& range) {
  return fmt::format("({}, {})", range.first, range.second);
}

std::string text_of(const std::vector<double>& numbers) {
  std::string text;
  for (const double number : numbers) {
    text += (text.empty() ? "" : ", ") + text_of(number);
  }
  return "[" + text + "]";
}

std::string text_of(const Fill& fill) {
  std::string text;
  for (const auto& [kind, levels] : fill.by_kind) {
    text += text_of(kind) + ": " + text_of(levels) + ", ";
  }
  return text.empty() ? text_of(fill.levels) : "{" + text + "others: " + text_of(fill.levels) + "}";
}

std::string text_of(InterpolationMode mode) {
  return std::string(name_of(mode));
}

std::string text_of(DType dtype) {
  return std::string(name_of(dtype));
}

std::string text_of(Kind kind) {
  static constexpr std::array kNames{"PIL image", "Image", "Tensor",
                                     "Image",     "Mask",  "BoundingBoxes"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Call::Call(std::string_view name) : text_(fmt::format("{}(", name)) {}

Call::operator std::string() const {
  return text_ + ")";
}

Call& Call::add(const char* name, const std::string& text, const std::string& usual) {
  return text == usual ? *this : add(fmt::format("{}={}", name, text));
}

Call& Call::add(const std::string& text) {
  text_ += (text_.back() == '(' ? "" : ", ") + text;
  return *this;
}

}  // namespace hr::transforms
