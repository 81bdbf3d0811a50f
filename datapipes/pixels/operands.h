/// The checks and preparations that the functions of this folder share. `operation` is always a
/// name for messages.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "datapipes/codecs/pixels.h"
#include "datapipes/pixels/rules.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// Whether nobody else can see the memory of `tensor`, so that it may be overwritten.
bool is_spare(const Tensor& tensor);

/// Checks that `image` is [..., H, W] in host memory, and not complex.
void check_planes(const Tensor& image, std::string_view operation);

/// The same, and that it is uint8, or a float type under PyTorch's rules.
void check_intensities(const Tensor& image, Rules rules, std::string_view operation);

/// Throws DataError unless a result of this size has from 1 to image_pixels pixels.
void check_result(image::Size size, std::string_view operation);

void check_region(const Tensor& image, const image::Rect& region, std::string_view operation);

/// `factor`, which must be finite and not negative, capped so that float products stay finite.
double checked_factor(double factor, std::string_view operation);

image::Size size_of(const Tensor& image);

/// 1 for [H, W].
std::size_t channels_of(const Tensor& image);

/// Uninitialised, and like `image` but for its size.
Tensor planes_like(const Tensor& image, image::Size size);

/// Checks that `fill` suits the channels and the dtype of `image`.
void check_fill(const Tensor& image, Fill fill, std::string_view operation);

/// The number that a checked `fill` has for the plane at `index`, counted over all images.
double fill_for(Fill fill, std::size_t index);

/// `value` as an element of `dtype`, at the start of the bytes.
std::array<std::byte, 8> element_of(double value, DType dtype);

/// Calls `use` with a value of the unsigned integer type that is as large as `dtype`.
template <class Use>
void with_bits(DType dtype, Use use) {
  switch (item_size(dtype)) {
    case 1:
      return use(std::uint8_t{});
    case 2:
      return use(std::uint16_t{});
    case 4:
      return use(std::uint32_t{});
    default:
      return use(std::uint64_t{});
  }
}

/// An image that is to become another of its shape: contiguous planes of uint8 or float32 to read,
/// and as many to write, which are the same memory where that is spare.
class Edit {
 public:
  enum class Channels : std::uint8_t { any, one_or_three };

  Edit(Tensor image, Channels channels, Rules rules, std::string_view operation);

  bool floating() const { return input_.dtype() == DType::float32; }
  image::Size size() const { return size_of(input_); }
  std::size_t channels() const { return channels_of(input_); }
  std::size_t area() const { return static_cast<std::size_t>(size().height * size().width); }

  /// Of all images. There are none if they are empty.
  std::size_t planes() const { return count() == 0 ? 0 : count() / area(); }
  std::size_t count() const { return static_cast<std::size_t>(input_.numel()); }

  /// A plane, which the later ones follow.
  template <class T>
  const T* input(std::size_t plane = 0) const {
    return input_.data<T>() + plane * area();
  }
  template <class T>
  T* output(std::size_t plane = 0) const {
    return output_.data<T>() + plane * area();
  }

  /// What was written, and what was given, in the dtype that the image came in.
  Tensor result() const;
  Tensor unchanged() const;

 private:
  DType dtype_;
  Tensor input_;
  Tensor output_;
};

}  // namespace hr::pixels
