#include "tensor_engine/cpu/inference/stages.h"

#include <algorithm>
#include <type_traits>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

Axes strides_of_axes(const Layer& layer) {
  Axes strides{};
  const Dims& all = layer.input.strides();
  std::copy(all.begin() + 2, all.end(), strides.begin() + layer.sizes.first_axis());
  return strides;
}

/// Whether the pixels follow each other, each with all its channels.
bool has_channels_last(const Tensor& tensor) {
  Dims order{0};
  for (Int dim = 2; dim < tensor.dim(); ++dim) {
    order.push_back(dim);
  }
  order.push_back(1);
  return tensor.permute(order).is_contiguous();
}

}  // namespace

Image::Image(const Layer& layer, const Packing& packing)
    : data_(layer.input.raw_data()),
      item_size_(packing.word == Word::real     ? 4
                 : packing.word == Word::shorts ? 2
                                                : 1) {
  ConvolutionSizes sizes = layer.sizes;
  Axes size;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (axis > 0) {
      sizes.output[axis] = pieces_of(sizes.output[axis], packing.tile) * packing.tile;
    }
    size[axis] =
        sizes.padding[axis] + sizes.input[axis] + std::max<Int>(sizes.padding_after(axis), 0);
  }
  const bool has_whole_words = packing.run_places * sizes.in_channels * item_size_ % kWordSize == 0;
  const bool is_ready = size == sizes.input && packing.word != Word::shorts && has_whole_words &&
                        has_channels_last(layer.input);
  const Int pixel = sizes.groups * sizes.in_channels * item_size_;
  if (!is_ready) {
    // The last word of a run may reach past it, where it meets weights of 0.
    const Int bytes = element_count({sizes.batch, size[0], size[1], size[2], pixel});
    memory_ = allocate({bytes / kWordSize + 2}, DType::int32).storage();
    data_ = memory_->data();
    std::fill_n(memory_->data() + bytes, kWordSize, std::byte{});
  }
  pitch_ = {size[1] * size[2] * pixel, size[2] * pixel, pixel};
  image_pitch_ = size[0] * pitch_[0];
  if (is_ready) {
    return;
  }
  if (packing.word == Word::real) {
    copy_from<float, float>(layer, size);
  } else if (packing.word == Word::shorts) {
    copy_from<std::int16_t, std::uint8_t>(layer, size);
  } else {
    copy_from<std::uint8_t, std::uint8_t>(layer, size);
  }
}

template <class To, class From>
void Image::copy_from(const Layer& layer, const Axes& size) {
  const ConvolutionSizes& sizes = layer.sizes;
  const Axes strides = strides_of_axes(layer);
  const Int channels = layer.input.size(1);
  const Int step = layer.input.stride(1);
  const Int width = sizes.input[2];
  const Int length = size[2] * channels;
  const From* const input = layer.input.data<From>();
  const auto zero = static_cast<To>(layer.input_grid.zero);
  const auto copy_line = [&](Int line) {
    To* to = reinterpret_cast<To*>(memory_->data()) + line * length;
    const Int depth = line / size[1] % size[0] - sizes.padding[0];
    const Int row = line % size[1] - sizes.padding[1];
    if (depth < 0 || depth >= sizes.input[0] || row < 0 || row >= sizes.input[1]) {
      std::fill_n(to, length, zero);
      return;
    }
    const From* const from = input + line / size[1] / size[0] * layer.input.stride(0) +
                             depth * strides[0] + row * strides[1];
    To* const end = to + length;
    to = std::fill_n(to, sizes.padding[2] * channels, zero);
    std::fill(to + width * channels, end, zero);
    if (step == 1 && (width == 1 || strides[2] == channels)) {
      std::copy_n(from, width * channels, to);
      return;
    }
    // In locals, since a store of a byte could change anything else.
    const Int count = width;
    const Int to_step = channels;
    const Int from_step = strides[2];
    for (Int c = 0; c < to_step; ++c) {
      const From* const plane = from + c * step;
      for (Int x = 0; x < count; ++x) {
        to[x * to_step + c] = plane[x * from_step];
      }
    }
  };
  parallel_for(sizes.batch * size[0] * size[1], kGrain / length + 1, [&](Int begin, Int end) {
    for (Int line = begin; line < end; ++line) {
      copy_line(line);
    }
  });
}

void Finish::from_reals(const Finish* finish, const Sums* sums) {
  const Bounds bounds = finish->bounds_;
  const Int count = sums->channels;
  const float* const biases = finish->biases_.data() + sums->channel;
  for (Int i = 0; i < sums->pixels; ++i) {
    const Int place = (sums->pixel + i) * std::ssize(finish->biases_) + sums->channel;
    const float* const from = reinterpret_cast<const float*>(sums->data) + i * sums->pitch;
    float* const to = reinterpret_cast<float*>(finish->output_) + place;
    if (finish->residual_ == nullptr) {
      HR_INDEPENDENT
      for (Int c = 0; c < count; ++c) {
        to[c] = bounds(from[c] + biases[c]);
      }
    } else {
      const float* const residual = finish->residual_ + place;
      HR_INDEPENDENT
      for (Int c = 0; c < count; ++c) {
        to[c] = bounds(from[c] + biases[c] + residual[c]);
      }
    }
  }
}

template <class Output>
void Finish::from_integers(const Finish* finish, const Sums* sums) {
  const auto final = [&] {
    if constexpr (std::is_integral_v<Output>) {
      return finish->rounding_;
    } else {
      return finish->bounds_;
    }
  }();
  const Int count = sums->channels;
  const float* const biases = finish->biases_.data() + sums->channel;
  const float* const scales = finish->scales_.data() + sums->channel;
  const std::int32_t* const excesses = finish->excesses_.data() + sums->channel;
  for (Int i = 0; i < sums->pixels; ++i) {
    const Int place = (sums->pixel + i) * std::ssize(finish->biases_) + sums->channel;
    const auto* const from = reinterpret_cast<const std::int32_t*>(sums->data) + i * sums->pitch;
    Output* const to = reinterpret_cast<Output*>(finish->output_) + place;
    HR_INDEPENDENT
    for (Int c = 0; c < count; ++c) {
      const auto sum = static_cast<float>(from[c] - excesses[c]);
      to[c] = static_cast<Output>(final(sum * scales[c] + biases[c]));
    }
  }
}

Finish::Finish(const Layer& layer, const Panels& panels)
    : run_(layer.input.dtype() == DType::float32    ? at_best_level<from_reals>()
           : layer.output.dtype() == DType::float32 ? at_best_level<from_integers<float>>()
                                                    : at_best_level<from_integers<std::uint8_t>>()),
      output_(layer.output.raw_data()),
      residual_(layer.residual.defined() ? layer.residual.data<float>() : nullptr),
      bounds_(layer.bounds),
      rounding_(layer.output_grid, layer.bounds),
      biases_(layer.weight.size(0)),
      scales_(panels.totals.size()),
      excesses_(panels.totals.size()) {
  if (layer.bias.defined()) {
    std::copy_n(layer.bias.data<float>(), biases_.size(), biases_.begin());
  }
  for (std::size_t c = 0; c < scales_.size(); ++c) {
    scales_[c] = layer.input_grid.scale * layer.weight_grids[c].scale;
    excesses_[c] = layer.input_grid.zero * panels.totals[c];
  }
}

}  // namespace hr::cpu
