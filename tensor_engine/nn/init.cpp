#include "tensor_engine/nn/init.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/nn/settings.h"
#include "tensor_engine/ops/kit.h"

namespace hr::nn::init {
namespace {

using Int = std::int64_t;

constexpr TensorOptions kDouble{.dtype = DType::float64};

struct Fans {
  Int in;
  Int out;
};

Fans fans_of(const Tensor& tensor) {
  expect(tensor.dim() >= 2, "a weight with a fan-in has 2 or more dimensions, not {}",
         tensor.dim());
  return {element_count(tensor.shape().without(0)), element_count(tensor.shape().without(1))};
}

/// Numbers around zero, whose variance is `gain` squared over `fan`.
Tensor spread(const Tensor& tensor, bool uniform, double gain, double fan,
              const MaybeGenerator& generator) {
  if (tensor.numel() == 0) {
    return tensor;
  }
  const double deviation = gain / std::sqrt(fan);
  const double bound = std::numbers::sqrt3 * deviation;
  return uniform ? init::uniform_(tensor, -bound, bound, generator)
                 : init::normal_(tensor, 0, deviation, generator);
}

Tensor xavier(const Tensor& tensor, bool uniform, double gain, const MaybeGenerator& generator) {
  const Fans fans = fans_of(tensor);
  return spread(tensor, uniform, gain, static_cast<double>(fans.in + fans.out) / 2, generator);
}

Tensor kaiming(const Tensor& tensor, bool uniform, const KaimingOptions& options) {
  const bool inward = options.mode == "fan_in";
  expect(inward || options.mode == "fan_out", "mode is 'fan_in' or 'fan_out', not {}",
         quote(options.mode));
  const Fans fans = fans_of(tensor);
  return spread(tensor, uniform, calculate_gain(options.nonlinearity, options.a),
                static_cast<double>(inward ? fans.in : fans.out), options.generator);
}

void require_floating(std::string_view name, const Tensor& tensor) {
  ops::require(!is_integral(tensor.dtype()), "{} needs a floating tensor, not one of {}", name,
               name_of(tensor.dtype()));
}

// Python's `nn.init` calls these.
const ops::Definitions kDefinitions([] {
  using ops::define;
  using Text = const std::string&;
  using Self = const Tensor&;
  using Source = const MaybeGenerator&;
  define("_init_gain(str nonlinearity, float? param)", "`calculate_gain`, as a tensor.")
      .composite([](Text name, std::optional<double> param) {
        return full(Dims(), calculate_gain(name, param), kDouble);
      });
  define("_init_fan(Tensor tensor, bool inward)", "A weight's fan-in or fan-out, as a tensor.")
      .composite([](Self tensor, bool inward) {
        const Fans fans = fans_of(tensor);
        return full(Dims(), inward ? fans.in : fans.out, {.dtype = DType::int64});
      });
  define("_init_eye_(Tensor self)", "`nn.init.eye_`.").composite([](Self self) { eye_(self); });
  define("_init_dirac_(Tensor self, int groups)", "`nn.init.dirac_`.")
      .composite([](Self self, Int groups) { dirac_(self, groups); });
  define(
      "_init_trunc_normal_(Tensor self, float mean, float std, float a, float b, "
      "Generator? generator)",
      "`nn.init.trunc_normal_`.")
      .composite([](Self self, double mean, double std, double a, double b, Source generator) {
        trunc_normal_(self, mean, std, a, b, generator);
      });
  define("_init_xavier_(Tensor self, bool uniform, float gain, Generator? generator)",
         "`nn.init.xavier_uniform_` or `xavier_normal_`.")
      .composite([](Self self, bool uniform, double gain, Source generator) {
        xavier(self, uniform, gain, generator);
      });
  define(
      "_init_kaiming_(Tensor self, bool uniform, float a, str mode, str nonlinearity, "
      "Generator? generator)",
      "`nn.init.kaiming_uniform_` or `kaiming_normal_`.")
      .composite([](Self self, bool uniform, double a, Text mode, Text name, Source generator) {
        kaiming(self, uniform, {a, mode, name, generator});
      });
  define("_init_orthogonal_(Tensor self, float gain, Generator? generator)",
         "`nn.init.orthogonal_`.")
      .composite(
          [](Self self, double gain, Source generator) { orthogonal_(self, gain, generator); });
  define("_init_sparse_(Tensor self, float sparsity, float std, Generator? generator)",
         "`nn.init.sparse_`.")
      .composite([](Self self, double sparsity, double std, Source generator) {
        sparse_(self, sparsity, std, generator);
      });
});

}  // namespace

double calculate_gain(const std::string& nonlinearity, std::optional<double> param) {
  const double slope = param.value_or(0.01);
  const std::array<std::pair<std::string_view, double>, 12> gains{{
      {"linear", 1},
      {"conv1d", 1},
      {"conv2d", 1},
      {"conv3d", 1},
      {"conv_transpose1d", 1},
      {"conv_transpose2d", 1},
      {"conv_transpose3d", 1},
      {"sigmoid", 1},
      {"tanh", 5.0 / 3},
      {"relu", std::numbers::sqrt2},
      {"leaky_relu", std::sqrt(2 / (1 + (slope * slope)))},
      {"selu", 0.75},
  }};
  for (const auto& [name, gain] : gains) {
    if (name == nonlinearity) {
      return gain;
    }
  }
  throw std::invalid_argument("no gain is known for the nonlinearity " + quote(nonlinearity));
}

Tensor constant_(const Tensor& tensor, const Scalar& value) {
  const NoGradGuard unrecorded;
  return fill_(tensor, value);
}

Tensor zeros_(const Tensor& tensor) {
  return constant_(tensor, 0);
}

Tensor ones_(const Tensor& tensor) {
  return constant_(tensor, 1);
}

Tensor eye_(const Tensor& tensor) {
  expect(tensor.dim() == 2, "eye_ needs 2 dimensions, not {}", tensor.dim());
  ones_(diagonal(detach(zeros_(tensor))));
  return tensor;
}

Tensor dirac_(const Tensor& tensor, Int groups) {
  expect(tensor.dim() >= 3 && tensor.dim() <= 5, "dirac_ needs 3 to 5 dimensions, not {}",
         tensor.dim());
  expect(groups > 0 && tensor.size(0) % groups == 0, "dirac_: {} filters do not make {} groups",
         tensor.size(0), groups);
  if (tensor.numel() > 0) {
    Tensor centres = detach(zeros_(tensor));
    while (centres.dim() > 2) {
      centres = select(centres, -1, centres.size(-1) / 2);
    }
    ones_(diagonal(unflatten(centres, 0, {groups, -1}), 0, 1, 2));
  }
  return tensor;
}

Tensor uniform_(const Tensor& tensor, double a, double b, const MaybeGenerator& generator) {
  const NoGradGuard unrecorded;
  return hr::uniform_(tensor, a, b, generator);
}

Tensor normal_(const Tensor& tensor, double mean, double std, const MaybeGenerator& generator) {
  const NoGradGuard unrecorded;
  return hr::normal_(tensor, mean, std, generator);
}

Tensor trunc_normal_(const Tensor& tensor, double mean, double std, double a, double b,
                     const MaybeGenerator& generator) {
  expect(std > 0 && a <= b, "trunc_normal_ needs std > 0 and a <= b, but has {}, {} and {}", std, a,
         b);
  require_floating("trunc_normal_", tensor);
  // Shares near 0 are precise and those near 1 are not, so the upper tail is mirrored.
  const double scale = a > mean ? -std : std;
  const auto share_below = [&](double x) {
    return std::erfc((mean - x) / scale / std::numbers::sqrt2) / 2;
  };
  const auto [low, high] = std::minmax({share_below(a), share_below(b)});
  if (low == high) {
    return constant_(tensor, std::clamp(mean, a, b));
  }
  const NoGradGuard unrecorded;
  const Tensor shares =
      hr::uniform_(empty(tensor.shape(), {DType::float64, tensor.device()}), low, high, generator);
  return copy_(tensor, clamp_((ndtri(shares) * scale) + mean, a, b));
}

Tensor xavier_uniform_(const Tensor& tensor, double gain, const MaybeGenerator& generator) {
  return xavier(tensor, true, gain, generator);
}

Tensor xavier_normal_(const Tensor& tensor, double gain, const MaybeGenerator& generator) {
  return xavier(tensor, false, gain, generator);
}

Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options) {
  return kaiming(tensor, true, options);
}

Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options) {
  return kaiming(tensor, false, options);
}

Tensor orthogonal_(const Tensor& tensor, double gain, const MaybeGenerator& generator) {
  const Int columns = fans_of(tensor).in;
  const Int rows = tensor.size(0);
  require_floating("orthogonal_", tensor);
  if (tensor.numel() == 0) {
    return tensor;
  }
  const NoGradGuard unrecorded;
  const DType dtype = item_size(tensor.dtype()) < 4 ? DType::float32 : tensor.dtype();
  const auto [q, r] = linalg::qr(randn({std::max(rows, columns), std::min(rows, columns)},
                                       generator, {dtype, tensor.device()}));
  // The factorisation prefers a sign, which a uniform draw must not.
  const Tensor tall = where(real(diagonal(r)) < 0, -q, q) * gain;
  return copy_(tensor, reshape(rows < columns ? t(tall) : tall, tensor.shape()));
}

Tensor sparse_(const Tensor& tensor, double sparsity, double std, const MaybeGenerator& generator) {
  expect(tensor.dim() == 2, "sparse_ needs 2 dimensions, not {}", tensor.dim());
  expect(sparsity >= 0 && sparsity <= 1, "sparse_: sparsity must be from 0 to 1, not {}", sparsity);
  const auto count = static_cast<Int>(std::ceil(sparsity * static_cast<double>(tensor.size(0))));
  const NoGradGuard unrecorded;
  const Tensor rows =
      argsort(rand(tensor.shape(), generator, {DType::float64, tensor.device()}), 0);
  return scatter_(hr::normal_(tensor, 0, std, generator), 0, narrow(rows, 0, 0, count), Scalar(0));
}

}  // namespace hr::nn::init
