/// Convolutions and their transposes. See Note [Three convolutions].
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/cpu/convolution/convolve.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/libraries/convolve.h"
#include "tensor_engine/ops/convolution/windows.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using Pair = std::tuple<Tensor, Tensor>;
using cpu::Role;

/// The checked arguments of a public operator.
struct Call {
  Call(std::string_view operation, Int dimensions, const Tensor& given, const Dims& weight,
       const Dims& strides, const Dims& dilations)
      : name(operation),
        rank(dimensions),
        batched(given.dim() == rank + 2),
        stride(per_dimension(name, "stride", strides, rank, 1)),
        dilation(per_dimension(name, "dilation", dilations, rank, 1)) {
    require(batched || given.dim() == rank + 1,
            "{}: the input must have {} dimensions, or {} without a batch, but has shape {}", name,
            rank + 2, rank + 1, to_string(given.shape()));
    require(std::ssize(weight) == rank + 2,
            "{}: the weight must have {} dimensions, but has shape {}", name, rank + 2,
            to_string(weight));
    input = batched ? given : unsqueeze(given, 0);
    size = last_of(input.shape(), rank);
    kernel = last_of(weight, rank);
    require(std::ranges::min(kernel) > 0, "{}: a weight of shape {} has an empty kernel", name,
            to_string(weight));
    require(std::ranges::min(size) > 0 || input.size(0) == 0 || input.size(1) == 0,
            "{}: only the batch or the channels may be empty, but the input has shape {}", name,
            to_string(given.shape()));
  }

  /// Returns the channels of the result. A transposed convolution's weight has the input's first.
  Int check_channels(const Dims& weight, Int groups, bool transposed) const {
    require(groups > 0 && weight[0] >= groups && weight[0] % groups == 0,
            "{}: the first size of a weight of shape {} cannot be divided into {} groups", name,
            to_string(weight), groups);
    const Int wanted = transposed ? weight[0] : weight[1] * groups;
    require(input.size(1) == wanted,
            "{}: the input has {} channels, but a weight of shape {} with groups={} takes {}", name,
            input.size(1), to_string(weight), groups, wanted);
    return transposed ? weight[1] * groups : weight[0];
  }

  void check_parameters(const Tensor& weight, const Tensor& bias, Int channels) const {
    for (const auto& [part, tensor] : {std::pair("weight", &weight), std::pair("bias", &bias)}) {
      if (tensor->defined()) {
        require(tensor->dtype() == input.dtype(), "{}: the input is {}, but the {} is {}", name,
                name_of(input.dtype()), part, name_of(tensor->dtype()));
      }
    }
    cpu::require_dtype(name, input.dtype(), cpu::kIntegers | cpu::kInexact);
    if (bias.defined() && bias.shape() != Dims{channels}) {
      throw Error(fmt::format("{}: the bias must have shape [{}], not {}", name, channels,
                              to_string(bias.shape())));
    }
  }

  /// Sets `padding`, and returns the size of the result. A `word` takes the place of `numbers`.
  Dims pad(const Dims& numbers, const std::optional<std::string>& word) {
    padding = per_dimension(name, "padding", word ? Dims{0} : numbers, rank, 0);
    if (!word || word == "valid") {
      return window_counts(name, size, kernel, stride, padding, dilation);
    }
    require(word == "same", "{}: padding must be numbers, 'same' or 'valid', not {}", name,
            quote(*word));
    require(std::ranges::max(stride) == 1, "{}: padding='same' needs a stride of 1, not {}", name,
            to_string(stride));
    for (Int i = 0; i < rank; ++i) {
      padding[i] = (span_of(name, kernel[i], dilation[i]) - 1) / 2;
    }
    return size;
  }

  Tensor returned(const Tensor& result) const { return batched ? result : squeeze(result, 0); }

  std::string_view name;
  Int rank;
  bool batched;
  Dims stride;
  Dims dilation;
  Dims padding;
  Tensor input;
  Dims size;
  Dims kernel;
};

constexpr std::array kNames{"conv1d", "conv2d", "conv3d"};
constexpr std::array kTransposedNames{"conv_transpose1d", "conv_transpose2d", "conv_transpose3d"};

Tensor convolution(Int rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                   const Dims& stride, const Dims& padding, const std::optional<std::string>& word,
                   const Dims& dilation, Int groups) {
  Call call(kNames[rank - 1], rank, input, weight.shape(), stride, dilation);
  const Int channels = call.check_channels(weight.shape(), groups, false);
  call.check_parameters(weight, bias, channels);
  const Dims shape = joined({call.input.size(0), channels}, call.pad(padding, word));
  const bool last = suggests_channels_last(call.input) || suggests_channels_last(weight);
  return call.returned(_convolve(call.input, weight, bias, shape, last, call.stride, call.padding,
                                 call.dilation, groups));
}

template <Int kRank>
Tensor padded_by_numbers(const Tensor& input, const Tensor& weight, const Tensor& bias,
                         const Dims& stride, const Dims& padding, const Dims& dilation,
                         Int groups) {
  return convolution(kRank, input, weight, bias, stride, padding, {}, dilation, groups);
}

// The word is optional only so that C++ cannot take `0` or `{1, 1}` for a string.
template <Int kRank>
Tensor padded_by_word(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Dims& stride, const std::optional<std::string>& padding,
                      const Dims& dilation, Int groups) {
  if (!padding) {
    throw TypeError(
        fmt::format("{}: padding must be numbers, 'same' or 'valid', not None", kNames[kRank - 1]));
  }
  return convolution(kRank, input, weight, bias, stride, {}, padding, dilation, groups);
}

/// One value for each channel, shaped to broadcast over images of `dims` dimensions.
Tensor along_channels(const Tensor& bias, Int dims) {
  Dims shape{bias.size(0)};
  while (std::ssize(shape) + 1 < dims) {
    shape.push_back(1);
  }
  return reshape(bias, shape);
}

Tensor transposed_convolution(Int rank, const Tensor& input, const Tensor& weight,
                              const Tensor& bias, const Dims& stride, const Dims& padding,
                              const Dims& output_padding, Int groups, const Dims& dilation) {
  Call call(kTransposedNames[rank - 1], rank, input, weight.shape(), stride, dilation);
  Dims shape{call.input.size(0), call.check_channels(weight.shape(), groups, true)};
  call.check_parameters(weight, bias, shape[1]);
  const Dims cut = per_dimension(call.name, "padding", padding, rank, 0);
  const Dims extra = per_dimension(call.name, "output_padding", output_padding, rank, 0);
  for (Int i = 0; i < rank; ++i) {
    require(extra[i] < std::max(call.stride[i], call.dilation[i]),
            "{}: output_padding {} must be less than the stride {} or the dilation {}", call.name,
            to_string(extra), to_string(call.stride), to_string(call.dilation));
    shape.push_back(span_of(call.name, call.size[i], call.stride[i]) - 1 +
                    span_of(call.name, call.kernel[i], call.dilation[i]) - 2 * cut[i] + extra[i]);
    require(shape[2 + i] > 0, "{}: padding {} leaves nothing of an input of shape {}", call.name,
            to_string(cut), to_string(input.shape()));
  }
  const bool last = suggests_channels_last(call.input) || suggests_channels_last(weight);
  const Tensor result =
      _convolve_back(call.input, weight, shape, last, call.stride, cut, call.dilation, groups);
  return call.returned(bias.defined() ? add_(result, along_channels(bias, rank + 2)) : result);
}

template <Int kRank>
Tensor transposed(const Tensor& input, const Tensor& weight, const Tensor& bias, const Dims& stride,
                  const Dims& padding, const Dims& output_padding, Int groups,
                  const Dims& dilation) {
  return transposed_convolution(kRank, input, weight, bias, stride, padding, output_padding, groups,
                                dilation);
}

/// The sum of each channel.
Tensor channel_sums(const Tensor& images) {
  return sum(images, last_of({4, 3, 2, 0}, images.dim() - 1));
}

/// Without the bias. For cuDNN a complex convolution is four real ones.
Tensor convolve_on_gpu(const cpu::Convolution& work, Role made, const Dims& shape, bool last) {
  const DType dtype = (made == Role::output ? work.input : work.output).dtype();
  if (!is_complex(dtype) || !cuda::convolves_on_cudnn(real_dtype(dtype))) {
    return cuda::convolve(work, made, shape, last);
  }
  const auto of_parts = [&](bool imaginary, bool second_imaginary) {
    cpu::Convolution parts = work;
    for (Tensor* tensor : {&parts.input, &parts.weight, &parts.output}) {
      if (tensor->defined()) {
        *tensor = std::exchange(imaginary, second_imaginary) ? imag(*tensor) : real(*tensor);
      }
    }
    return cuda::convolve(parts, made, shape, last);
  };
  Tensor result = cpu::allocate_images(shape, last, dtype);
  copy_(real(result), of_parts(false, false) - of_parts(true, true));
  copy_(imag(result), of_parts(false, true) + of_parts(true, false));
  return result;
}

Pair compute_on_gpu(const cpu::Convolution& work, Role made, const Dims& shape, bool last) {
  const Tensor result = convolve_on_gpu(work, made, shape, last);
  if (work.bias.defined() && made == Role::weight) {
    return {result, to(channel_sums(work.output), result.dtype())};
  }
  return {work.bias.defined() ? add_(result, along_channels(work.bias, result.dim())) : result,
          allocate({0}, result.dtype())};
}

/// Runs a primitive. The tensor that is `made` is undefined at first.
Pair compute(cpu::Convolution work, Role made, const Dims& shape, bool channels_last) {
  if (!working_device().is_cpu()) {
    return compute_on_gpu(work, made, shape, channels_last);
  }
  const DType given = (made == Role::output ? work.input : work.output).dtype();
  const DType dtype = cpu::accumulator_dtype(given);
  Tensor result = cpu::allocate_images(shape, channels_last, dtype);
  for (Tensor* tensor : {&work.input, &work.weight, &work.output}) {
    *tensor = tensor->defined() ? cpu::in_some_format(*tensor, dtype) : result;
  }
  work.bias = work.bias.defined() ? cpu::packed(work.bias, dtype) : Tensor();
  cpu::convolve(work, made);
  const bool sums = made == Role::weight && work.bias.defined();
  return {cpu::converted(result, given),
          sums ? cpu::converted(work.bias, given) : allocate({0}, given)};
}

void define_primitives() {
  define(
      "_convolve(Tensor input, Tensor weight, Tensor? bias, int[] shape, bool channels_last, "
      "int[] stride, int[] padding, int[] dilation, int groups)",
      "The output of a convolution, of `shape`.")
      .kernel([](const Tensor& input, const Tensor& weight, const Tensor& bias, const Dims& shape,
                 bool last, const Dims& stride, const Dims& padding, const Dims& dilation,
                 Int groups) {
        return std::get<0>(compute({stride, padding, dilation, groups, input, weight, {}, bias},
                                   Role::output, shape, last));
      })
      .anywhere()
      .derivative("input: weight, input.shape, channels_last, stride, padding, dilation, groups",
                  [](const Tensor& grad, const Tensor& weight, const Dims& shape, bool last,
                     const Dims& stride, const Dims& padding, const Dims& dilation, Int groups) {
                    return _convolve_back(grad, conj(weight), shape, last, stride, padding,
                                          dilation, groups);
                  })
      .derivative(
          "weight, bias: input, weight.shape, weight.strides, stride, padding, dilation, groups, "
          "wanted",
          [](const Tensor& grad, const Tensor& input, const Dims& shape, const Dims& strides,
             const Dims& stride, const Dims& padding, const Dims& dilation, Int groups,
             const Dims& wanted) -> Pair {
            if (wanted[0] == 0) {
              return {Tensor(), channel_sums(grad)};
            }
            const auto [weight, bias] = _convolve_weight(conj(input), grad, wanted[1] != 0, shape,
                                                         suggests_channels_last(shape, strides),
                                                         stride, padding, dilation, groups);
            return {weight, wanted[1] != 0 ? bias : Tensor()};
          });

  define(
      "_convolve_back(Tensor output, Tensor weight, int[] shape, bool channels_last, "
      "int[] stride, int[] padding, int[] dilation, int groups)",
      "The transpose of `_convolve` as a map of its input, which has `shape`.")
      .kernel([](const Tensor& output, const Tensor& weight, const Dims& shape, bool last,
                 const Dims& stride, const Dims& padding, const Dims& dilation, Int groups) {
        return std::get<0>(compute({stride, padding, dilation, groups, {}, weight, output, {}},
                                   Role::input, shape, last));
      })
      .anywhere()
      .derivative("output: weight, output.shape, channels_last, stride, padding, dilation, groups",
                  [](const Tensor& grad, const Tensor& weight, const Dims& shape, bool last,
                     const Dims& stride, const Dims& padding, const Dims& dilation, Int groups) {
                    return _convolve(grad, conj(weight), {}, shape, last, stride, padding, dilation,
                                     groups);
                  })
      .derivative(
          "weight: output, weight.shape, weight.strides, stride, padding, dilation, groups",
          [](const Tensor& grad, const Tensor& output, const Dims& shape, const Dims& strides,
             const Dims& stride, const Dims& padding, const Dims& dilation, Int groups) {
            return std::get<0>(_convolve_weight(grad, conj(output), false, shape,
                                                suggests_channels_last(shape, strides), stride,
                                                padding, dilation, groups));
          });

  define(
      "_convolve_weight(Tensor input, Tensor output, bool with_bias, int[] shape, "
      "bool channels_last, int[] stride, int[] padding, int[] dilation, int groups) -> "
      "(weight, bias)",
      "The transpose of `_convolve` as a map of its weight, which has `shape`, and its bias.")
      .kernel([](const Tensor& input, const Tensor& output, bool with_bias, const Dims& shape,
                 bool last, const Dims& stride, const Dims& padding, const Dims& dilation,
                 Int groups) {
        const Tensor bias =
            with_bias ? allocate({shape[0]}, cpu::accumulator_dtype(input.dtype())) : Tensor();
        return compute({stride, padding, dilation, groups, input, {}, output, bias}, Role::weight,
                       shape, last);
      })
      .anywhere()
      .derivative("input: output, input.shape, channels_last, stride, padding, dilation, groups",
                  [](const Tensors& grads, const Tensor& output, const Dims& shape, bool last,
                     const Dims& stride, const Dims& padding, const Dims& dilation, Int groups) {
                    return grads[0].defined() ? _convolve_back(conj(output), grads[0], shape, last,
                                                               stride, padding, dilation, groups)
                                              : Tensor();
                  })
      .derivative(
          "output: input, with_bias, output.shape, channels_last, stride, padding, dilation, "
          "groups",
          [](const Tensors& grads, const Tensor& input, bool with_bias, const Dims& shape,
             bool last, const Dims& stride, const Dims& padding, const Dims& dilation, Int groups) {
            const Tensor bias = with_bias ? grads[1] : Tensor();
            if (!grads[0].defined()) {
              return bias.defined() ? expand(along_channels(bias, input.dim()), shape) : bias;
            }
            return _convolve(conj(input), grads[0], bias, shape, last, stride, padding, dilation,
                             groups);
          });
}

/// A convolution whose weight is new memory of `shape`.
cpu::Convolution with_weight_of(const Dims& shape, const Dims& stride, const Dims& dilation,
                                Int groups) {
  const Int rank = std::ssize(shape) - 2;
  require(rank >= 1 && rank <= 3 && groups > 0 && shape[0] % groups == 0,
          "to_mkldnn: no convolution of {} groups has a weight of shape {}", groups,
          to_string(shape));
  return {.stride = per_dimension("to_mkldnn", "stride", stride, rank, 1),
          .dilation = per_dimension("to_mkldnn", "dilation", dilation, rank, 1),
          .groups = groups,
          .weight = allocate(shape, DType::float32)};
}

Tensor convolve_packed(const Tensor& input, const Tensor& packed, const Tensor& bias,
                       const Dims& weight_shape, const Dims& stride, const Dims& padding,
                       const std::optional<std::string>& word, const Dims& dilation, Int groups) {
  cpu::Convolution work = with_weight_of(weight_shape, stride, dilation, groups);
  const Int rank = work.weight.dim() - 2;
  Call call(kNames[rank - 1], rank, input, weight_shape, stride, dilation);
  const Int channels = call.check_channels(weight_shape, groups, false);
  call.check_parameters(work.weight, bias, channels);
  work.output =
      cpu::allocate_images(joined({call.input.size(0), channels}, call.pad(padding, word)),
                           suggests_channels_last(call.input), DType::float32);
  work.padding = call.padding;
  work.input = cpu::in_some_format(call.input, DType::float32);
  work.bias = bias.defined() ? cpu::packed(bias, DType::float32) : bias;
  cpu::convolve_packed(work, packed);
  return call.returned(work.output);
}

/// A packed weight is in oneDNN's layout.
Tensor refuse_gpu() {
  throw Error("to_mkldnn: its modules run on the CPU only. Use the original module on a GPU.");
}

void define_packed() {
  define("Tensor.to_mkldnn(Tensor self, DType? dtype=None) -> View",
         "The tensor laid out for convolutions: a batch of images or volumes gets channels last.")
      .composite([](const Tensor& self, std::optional<DType> dtype) {
        return contiguous(to(self, dtype.value_or(self.dtype())),
                          self.dim() == 4   ? MemoryFormat::channels_last
                          : self.dim() == 5 ? MemoryFormat::channels_last_3d
                                            : MemoryFormat::contiguous);
      });

  define("_pack_convolution(Tensor weight, int[] stride, int[] dilation, int groups)",
         "The weight in oneDNN's layout, which has a meaning only in this process.")
      .kernel([](const Tensor& weight, const Dims& stride, const Dims& dilation, Int groups) {
        require(weight.dtype() == DType::float32, "to_mkldnn: a weight must be float32, not {}",
                name_of(weight.dtype()));
        const cpu::Convolution work = with_weight_of(weight.shape(), stride, dilation, groups);
        cpu::copy(work.weight, weight);
        return cpu::pack_weight(work);
      })
      .on_gpu([](const Tensor&, const Dims&, const Dims&, Int) { return refuse_gpu(); })
      .constant();

  define(
      "_unpack_convolution(Tensor packed, int[] shape, int[] stride, int[] dilation, int groups)",
      "The weight that `_pack_convolution` was given.")
      .kernel([](const Tensor& packed, const Dims& shape, const Dims& stride, const Dims& dilation,
                 Int groups) {
        const cpu::Convolution work = with_weight_of(shape, stride, dilation, groups);
        cpu::unpack_weight(work, packed);
        return work.weight;
      })
      .on_gpu(
          [](const Tensor&, const Dims&, const Dims&, const Dims&, Int) { return refuse_gpu(); })
      .constant();

  define(
      "_convolve_packed(Tensor input, Tensor packed, Tensor? bias, int[] shape, int[] stride, "
      "int[] padding, str? padding_word, int[] dilation, int groups)",
      "A convolution whose weight of `shape` is packed.")
      .kernel(convolve_packed)
      .on_gpu([](const Tensor&, const Tensor&, const Tensor&, const Dims&, const Dims&, const Dims&,
                 const std::optional<std::string>&, const Dims&, Int) { return refuse_gpu(); })
      .autocast(Precision::single)
      .derivative("input", [](const Tensor& /*grad*/) -> Tensor {
        throw Error("a module from to_mkldnn is for inference, and has no gradients");
      });
}

const Definitions kDefinitions([] {
  define_primitives();
  define_packed();

  define(
      "nn.conv1d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "int[] padding=0, int[] dilation=1, int groups=1)",
      "The cross-correlation of signals with filters.")
      .composite(padded_by_numbers<1>)
      .autocast(Precision::low);
  define(
      "nn.conv1d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "str? padding, int[] dilation=1, int groups=1)",
      "`padding` may be 'same' or 'valid'.")
      .composite(padded_by_word<1>)
      .autocast(Precision::low);
  define(
      "nn.conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "int[] padding=0, int[] output_padding=0, int groups=1, int[] dilation=1)",
      "The transpose of `conv1d`.")
      .composite(transposed<1>)
      .autocast(Precision::low);

  define(
      "nn.conv2d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "int[] padding=0, int[] dilation=1, int groups=1)",
      "The cross-correlation of images with filters.")
      .composite(padded_by_numbers<2>)
      .autocast(Precision::low);
  define(
      "nn.conv2d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "str? padding, int[] dilation=1, int groups=1)",
      "`padding` may be 'same' or 'valid'.")
      .composite(padded_by_word<2>)
      .autocast(Precision::low);
  define(
      "nn.conv_transpose2d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "int[] padding=0, int[] output_padding=0, int groups=1, int[] dilation=1)",
      "The transpose of `conv2d`.")
      .composite(transposed<2>)
      .autocast(Precision::low);

  define(
      "nn.conv3d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "int[] padding=0, int[] dilation=1, int groups=1)",
      "The cross-correlation of volumes with filters.")
      .composite(padded_by_numbers<3>)
      .autocast(Precision::low);
  define(
      "nn.conv3d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "str? padding, int[] dilation=1, int groups=1)",
      "`padding` may be 'same' or 'valid'.")
      .composite(padded_by_word<3>)
      .autocast(Precision::low);
  define(
      "nn.conv_transpose3d(Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, "
      "int[] padding=0, int[] output_padding=0, int groups=1, int[] dilation=1)",
      "The transpose of `conv3d`.")
      .composite(transposed<3>)
      .autocast(Precision::low);
});

}  // namespace
}  // namespace hr::ops
