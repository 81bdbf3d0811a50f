#include "tensor_engine/ops/convolution/windows.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <span>

#include "base/error.h"

namespace hr::ops {

using Int = std::int64_t;

Dims per_dimension(std::string_view name, std::string_view option, const Dims& given, Int rank,
                   Int least) {
  constexpr Int kMost = std::numeric_limits<std::int32_t>::max();
  if (given.size() != 1 && std::ssize(given) != rank) {
    throw Error(fmt::format("{}: {} must be one number, or one for each of {} dimensions, not {}",
                            name, option, rank, to_string(given)));
  }
  Dims values;
  for (Int i = 0; i < rank; ++i) {
    values.push_back(given[given.size() == 1 ? 0 : i]);
    if (values[i] < least || values[i] > kMost) {
      throw Error(fmt::format("{}: {} must be from {} to {}, not {}", name, option, least, kMost,
                              to_string(given)));
    }
  }
  return values;
}

Int span_of(std::string_view name, Int count, Int step) {
  if (count > (Int{1} << 58) / step) {
    throw Error(
        fmt::format("{}: {} places that are {} apart do not fit a tensor", name, count, step));
  }
  return (count - 1) * step + 1;
}

Dims window_counts(std::string_view name, const Dims& size, const Dims& kernel, const Dims& stride,
                   const Dims& padding, const Dims& dilation) {
  Dims counts;
  for (std::size_t i = 0; i < size.size(); ++i) {
    const Int room = size[i] + 2 * padding[i] - span_of(name, kernel[i], dilation[i]);
    if (room < 0) {
      throw Error(fmt::format(
          "{}: a kernel of {} with dilation {} is larger than an image of {} with padding {}", name,
          to_string(kernel), to_string(dilation), to_string(size), to_string(padding)));
    }
    counts.push_back(room / stride[i] + 1);
  }
  return counts;
}

Dims last_of(const Dims& shape, Int count) {
  return Dims(std::span(shape.end() - count, shape.end()));
}

Dims leading(const Dims& shape, Int count) {
  return Dims(std::span(shape.begin(), shape.end() - count));
}

Dims joined(Dims front, const Dims& back) {
  for (const Int value : back) {
    front.push_back(value);
  }
  return front;
}

bool suggests_channels_last(const Dims& shape, const Dims& strides) {
  if ((shape.size() != 4 && shape.size() != 5) || strides[1] <= 0 ||
      std::ranges::count(shape, 0) > 0) {
    return false;
  }
  Int covered = strides[1] * shape[1];
  for (std::size_t dim = shape.size() - 1; dim > 1; --dim) {
    if (strides[dim] < covered) {
      return false;
    }
    covered = strides[dim] * shape[dim];
  }
  return strides[0] >= covered && covered != strides[1];
}

}  // namespace hr::ops
