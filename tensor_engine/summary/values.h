/// Numbers, text, images and histograms as TensorBoard's `Summary.Value` messages.
/// All throw std::invalid_argument for what TensorBoard could not show.
#pragma once

#include <string_view>

#include "base/protobuf.h"
#include "tensor_engine/core/tensor.h"
#include "tensor_engine/summary/options.h"

namespace hr::summary {

struct Histogram;

Proto scalar_value(std::string_view tag, double number, ScalarStyle style);
Proto text_value(std::string_view tag, std::string_view text);
Proto histogram_value(std::string_view tag, const Histogram& histogram);

/// See `SummaryWriter::add_image`.
Proto image_value(std::string_view tag, const Tensor& image, std::string_view dataformats);

/// One that holds nothing but `content` for a plugin.
Proto plugin_value(std::string_view tag, std::string_view plugin, const Proto& content = {});

/// `text`, if it is UTF-8. TensorBoard stops reading at a name that is not.
std::string_view valid_text(std::string_view what, std::string_view text);

/// `values` as a dense tensor of `dtype` without history or names, if it has real elements.
Tensor real_numbers(std::string_view who, const Tensor& values, DType dtype);

}  // namespace hr::summary
