/// Dropout of elements and of channels.
#include "tensor_engine/cpu/layers/dropout.h"

#include <cmath>
#include <stdexcept>

#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/core/thread_generator.h"
#include "tensor_engine/cpu/layers/activations.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/picks/dropout.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

Tensor dropped(const Tensor& offer, const Tensor& self, double p, Int key, const Dims& strides) {
  const bool on_cpu = self.device().is_cpu();
  const DType work = on_cpu ? cpu::compute_dtype(self.dtype()) : self.dtype();
  const bool ready = self.dtype() == work && self.strides() == strides;
  const Tensor result =
      ready && offer.is_same(self) ? offer : allocate(self.shape(), strides, work);
  if (!ready) {
    device::copy(result, self);
  }
  const cpu::Dropout dropout{p, Key(static_cast<std::uint64_t>(key))};
  if (on_cpu) {
    dropout.apply(result, ready ? self : result);
  } else {
    cuda::drop(dropout, result, ready ? self : result);
  }
  return device::converted(result, self.dtype());
}

/// Checks the arguments, and says whether there is anything to drop.
bool drops(std::string_view name, const Tensor& input, double p, bool training) {
  if (std::isnan(p) || p < 0 || p > 1) {
    throw std::invalid_argument(fmt::format("{}: p must be from 0 to 1, not {}", name, p));
  }
  if (!training || p == 0 || input.numel() == 0) {
    return false;
  }
  cpu::require_dtype(name, input.dtype(), cpu::kReals);
  return true;
}

Tensor drop_elements(const Tensor& input, double p, bool inplace) {
  const auto key = static_cast<Int>(current_generator().next_key().bits());
  return (inplace ? _dropout_ : _dropout)(input, p, key, strides_like(input));
}

/// Ones that broadcast to `input`, with a size of their own in its first `dims` dimensions.
Tensor ones_for(const Tensor& input, Int dims) {
  Dims shape = input.shape();
  for (Int dim = dims; dim < input.dim(); ++dim) {
    shape[dim] = 1;
  }
  return new_ones(input, shape);
}

/// An input of `unbatched` dimensions starts with its channels.
Tensor drop_channels(std::string_view name, const Tensor& input, double p, bool training,
                     bool inplace, Int unbatched) {
  if (!drops(name, input, p, training)) {
    return input;
  }
  require(input.dim() >= 2, "{}: the input has {} dimensions, but needs channels", name,
          input.dim());
  const Tensor factors = drop_elements(ones_for(input, input.dim() == unbatched ? 1 : 2), p, true);
  return inplace ? mul_(input, factors) : input * factors;
}

/// What is dropped goes to SELU's floor, and then the mean and the variance are restored.
Tensor drop_to_floor(const Tensor& input, double p, bool inplace, Int dims) {
  const Tensor kept = bernoulli_(ones_for(input, dims), 1 - p);
  const double scale =
      p < 1 ? 1 / std::sqrt((1 - p) * (1 + p * cpu::kSeluFloor * cpu::kSeluFloor)) : 0;
  const Tensor shift = (kept - (1 - p)) * (cpu::kSeluFloor * scale);
  return add_(inplace ? mul_(input, kept * scale) : input * (kept * scale), shift);
}

const Definitions kDefinitions([] {
  define("_dropout[_](Tensor self, float p, int key, int[] strides)",
         "Dropout, with the draws of `key` in the order of these strides, which leave no gaps.")
      .writer(dropped)
      .anywhere()
      .derivative("self: p, key, strides",
                  [](const Tensor& grad, double p, Int key, const Dims& strides) {
                    return _dropout(grad, p, key, strides);
                  });

  define("nn.dropout(Tensor input, float p=0.5, bool training=True, bool inplace=False)",
         "Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`.")
      .composite([](const Tensor& input, double p, bool training, bool inplace) {
        return drops("dropout", input, p, training) ? drop_elements(input, p, inplace) : input;
      })
      .names(names::same);
  define("nn.dropout1d(Tensor input, float p=0.5, bool training=True, bool inplace=False)",
         "`dropout` of whole channels of sequences.")
      .composite([](const Tensor& input, double p, bool training, bool inplace) {
        require(input.dim() == 2 || input.dim() == 3,
                "dropout1d: the input must have 2 or 3 dimensions, not {}", input.dim());
        return drop_channels("dropout1d", input, p, training, inplace, 2);
      });
  define("nn.dropout2d(Tensor input, float p=0.5, bool training=True, bool inplace=False)",
         "`dropout` of whole channels of a batch of images.")
      .composite([](const Tensor& input, double p, bool training, bool inplace) {
        // In PyTorch, three dimensions are a batch too.
        return drop_channels("dropout2d", input, p, training, inplace, 0);
      });
  define("nn.dropout3d(Tensor input, float p=0.5, bool training=True, bool inplace=False)",
         "`dropout` of whole channels of volumes.")
      .composite([](const Tensor& input, double p, bool training, bool inplace) {
        const Int unbatched = input.dim() == 5 ? 4 : input.dim();
        return drop_channels("dropout3d", input, p, training, inplace, unbatched);
      });

  define("nn.alpha_dropout(Tensor input, float p=0.5, bool training=False, bool inplace=False)",
         "Dropout that keeps the mean and the variance of `selu`'s results.")
      .composite([](const Tensor& input, double p, bool training, bool inplace) {
        return drops("alpha_dropout", input, p, training)
                   ? drop_to_floor(input, p, inplace, input.dim())
                   : input;
      });
  define(
      "nn.feature_alpha_dropout(Tensor input, float p=0.5, bool training=False, "
      "bool inplace=False)",
      "`alpha_dropout` of whole channels of a batch.")
      .composite([](const Tensor& input, double p, bool training, bool inplace) {
        if (!drops("feature_alpha_dropout", input, p, training)) {
          return input;
        }
        require(input.dim() >= 2,
                "feature_alpha_dropout: the input has {} dimensions, but needs channels",
                input.dim());
        return drop_to_floor(input, p, inplace, 2);
      });
});

}  // namespace
}  // namespace hr::ops
