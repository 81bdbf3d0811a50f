#include "tensor_engine/summary/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <string>

#include "base/png_writer.h"
#include "base/text.h"
#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/summary/histogram.h"

namespace hr::summary {
namespace {

using Int = std::int64_t;

// The fields of `Summary.Value`.
constexpr int kTag = 1;
constexpr int kSimpleValue = 2;
constexpr int kImage = 4;
constexpr int kHistogram = 5;
constexpr int kTensor = 8;
constexpr int kMetadata = 9;

/// A number of `DataType`, and the field of `TensorProto` that holds such elements.
struct Elements {
  int dtype;
  int field;
};
constexpr Elements kFloats{1, 5};
constexpr Elements kDoubles{2, 6};
constexpr Elements kStrings{7, 8};

constexpr Int kImagesInRow = 8;

Proto tagged(std::string_view tag) {
  return Proto().text(kTag, valid_text("a tag", tag));
}

Proto tensor_of(Elements elements) {
  return Proto().integer(1, elements.dtype);
}

/// As [N, H, W, C].
Tensor in_order(Tensor image, std::string_view dataformats) {
  std::string letters(dataformats);
  std::ranges::transform(letters, letters.begin(), [](unsigned char c) { return std::toupper(c); });
  const bool fits = std::ssize(letters) == image.dim();
  for (const char optional : {'N', 'C'}) {
    if (letters.find(optional) == std::string::npos) {
      letters += optional;
      image = unsqueeze(image, -1);
    }
  }
  constexpr std::string_view kOrder = "NHWC";
  if (!fits || !std::ranges::is_permutation(letters, kOrder)) {
    throw std::invalid_argument(fmt::format(
        "add_image: dataformats {} must name each of the {} dimensions once: H, W, and perhaps C "
        "and N",
        quote(dataformats), image.dim() + std::ssize(dataformats) - std::ssize(letters)));
  }
  Dims order;
  for (const char letter : kOrder) {
    order.push_back(static_cast<Int>(letters.find(letter)));
  }
  return permute(image, order);
}

Tensor levels_of(const Tensor& image) {
  if (image.defined() && image.dtype() == DType::uint8) {
    return real_numbers("add_image", image, DType::uint8);
  }
  const Tensor scaled = real_numbers("add_image", image, DType::float32) * 255;
  return to(clamp(nan_to_num(scaled), 0, 255), DType::uint8);
}

/// [N, H, W, C] as one [H, W, C], in colour if it was grey.
Tensor grid_of(const Tensor& images) {
  const Int count = images.size(0);
  const Int height = images.size(1);
  const Int width = images.size(2);
  if (images.size(3) > 4) {
    throw std::invalid_argument(fmt::format(
        "add_image: an image has 1 to 4 channels, not {}. Check dataformats.", images.size(3)));
  }
  const Int columns = std::min(count, kImagesInRow);
  const Int rows = (count + columns - 1) / columns;
  Tensor grid = zeros({rows * height, columns * width, images.size(3) == 1 ? 3 : images.size(3)},
                      {DType::uint8});
  for (Int i = 0; i < count; ++i) {
    copy_(grid.narrow(0, i / columns * height, height).narrow(1, i % columns * width, width),
          images.select(0, i));
  }
  return grid;
}

}  // namespace

std::string_view valid_text(std::string_view what, std::string_view text) {
  if (!is_utf8(text)) {
    throw std::invalid_argument(fmt::format("{} must be UTF-8, not {}", what, quote(text)));
  }
  return text;
}

Tensor real_numbers(std::string_view who, const Tensor& values, DType dtype) {
  if (!values.defined() || values.numel() == 0) {
    throw std::invalid_argument(fmt::format("{}: the tensor is empty", who));
  }
  if (is_complex(values.dtype())) {
    throw std::invalid_argument(
        fmt::format("{} takes real numbers, not {}", who, name_of(values.dtype())));
  }
  const Tensor dense = values.is_sparse() ? to_dense(values) : values;
  return to(Tensor(dense.storage(), dense.dtype(), dense.shape(), dense.strides(),
                   dense.storage_offset()),
            Device::cpu(), dtype);
}

Proto plugin_value(std::string_view tag, std::string_view plugin, const Proto& content) {
  const Proto plugin_data = Proto().text(1, plugin).message(2, content);
  return tagged(tag).message(kMetadata, Proto().message(1, plugin_data));
}

Proto scalar_value(std::string_view tag, double number, ScalarStyle style) {
  if (style == ScalarStyle::simple) {
    return tagged(tag).float32(kSimpleValue, static_cast<float>(number));
  }
  const Proto tensor = style == ScalarStyle::float64
                           ? tensor_of(kDoubles).float64(kDoubles.field, number)
                           : tensor_of(kFloats).float32(kFloats.field, static_cast<float>(number));
  return plugin_value(tag, "scalars").message(kTensor, tensor);
}

Proto text_value(std::string_view tag, std::string_view text) {
  const Proto shape_of_one = Proto().message(2, Proto().integer(1, 1));
  const Proto tensor =
      tensor_of(kStrings).message(2, shape_of_one).text(kStrings.field, valid_text("a text", text));
  return plugin_value(std::string(tag) + "/text_summary", "text").message(kTensor, tensor);
}

Proto histogram_value(std::string_view tag, const Histogram& histogram) {
  if (histogram.bucket_limits.size() != histogram.bucket_counts.size()) {
    throw std::invalid_argument(
        fmt::format("add_histogram_raw: there are {} bucket_limits, but {} bucket_counts",
                    histogram.bucket_limits.size(), histogram.bucket_counts.size()));
  }
  return tagged(tag).message(kHistogram, Proto()
                                             .float64(1, histogram.min)
                                             .float64(2, histogram.max)
                                             .float64(3, histogram.num)
                                             .float64(4, histogram.sum)
                                             .float64(5, histogram.sum_squares)
                                             .packed(6, histogram.bucket_limits)
                                             .packed(7, histogram.bucket_counts));
}

Proto image_value(std::string_view tag, const Tensor& image, std::string_view dataformats) {
  const Tensor grid = grid_of(in_order(levels_of(image), dataformats));
  const Buffer png =
      write_png({grid.data<std::uint8_t>(), grid.nbytes()}, grid.size(0), grid.size(1));
  return tagged(tag).message(kImage, Proto()
                                         .integer(1, grid.size(0))
                                         .integer(2, grid.size(1))
                                         .integer(3, grid.size(2))
                                         .text(4, png.view()));
}

}  // namespace hr::summary
