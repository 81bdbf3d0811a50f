/// Checking the arguments of a transform, and writing them out for `describe`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/pixels/warp.h"
#include "datapipes/transforms/interpolation.h"
#include "datapipes/transforms/step.h"

namespace hr::transforms {

/// Each of these throws std::invalid_argument.
void require(bool condition, const std::string& message);
void check_probability(double p);
void check_size(const Size& size);
void check_fill(const Fill& fill);

/// Finite, in order, and from `least` to `most`.
void check_range(std::string_view name, Range range, double least, double most);

/// Any finite number, for `check_range`.
inline constexpr double kUnbounded = 1e300;

pixels::Sampling sampling_of(InterpolationMode mode);

/// Python's `round`: halves go to the even neighbour.
std::int64_t rounded(double value);

std::string text_of(double number);
std::string text_of(std::int64_t number);
std::string text_of(bool truth);
std::string text_of(const Size& size);
std::string text_of(const Range& range);
std::string text_of(const std::vector<double>& numbers);
std::string text_of(const Fill& fill);
std::string text_of(InterpolationMode mode);
std::string text_of(DType dtype);
std::string text_of(Kind kind);
inline std::string text_of(const std::string& text) {
  return text;
}

template <class T>
std::string text_of(const std::optional<T>& value) {
  return value ? text_of(*value) : "None";
}

/// "Resize(256, max_size=300)": every argument, but for options at their default.
class Call {
 public:
  explicit Call(std::string_view name);

  template <class T>
  Call& with(const T& value) {
    return add(text_of(value));
  }

  template <class T>
  Call& with(const char* name, const T& value, const T& usual) {
    return add(name, text_of(value), text_of(usual));
  }

  operator std::string() const;

 private:
  Call& add(const std::string& text);
  Call& add(const char* name, const std::string& text, const std::string& usual);

  std::string text_;
};

}  // namespace hr::transforms
