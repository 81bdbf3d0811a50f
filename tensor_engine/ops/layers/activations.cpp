/// Activation functions of single elements.
#include "tensor_engine/cpu/layers/activations.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/elements/activations.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

using cpu::Activation;
using Int = std::int64_t;
using Settings = cpu::ActivationSettings;
namespace functional = nn::functional;

template <template <class> class... All>
const cuda::Functor& functor_among(element::Activations<All...> /*all*/, Int kind, bool gradient) {
  static constexpr std::array kValues{&functor_of<element::Activated<All>>...};
  static constexpr std::array kGradients{
      &functor_of<typename element::Activated<All>::Gradient>...};
  return (gradient ? kGradients : kValues).at(static_cast<std::size_t>(kind))();
}

Tensor run(const Tensor& offer, Inputs inputs, Int kind, Settings settings) {
  Kernel kernel("an activation", 0, inputs.size(),
                functor_among(element::AllActivations(), kind, inputs.size() == 2));
  for (const DType dtype : {DType::float32, DType::float64}) {
    kernel.replace(dtype, cpu::activation_loop(static_cast<Activation>(kind), inputs.size() == 2,
                                               dtype, settings));
  }
  // The CPU's loops carry the settings themselves.
  return working_device().is_cpu() ? kernel(offer, inputs)
                                   : kernel(offer, inputs, {settings.a, settings.b, settings.c});
}

/// The second derivative. It is undefined for a function that is made of straight lines.
Tensor curvature(const Tensor& x, Activation kind, const Settings& settings) {
  const auto [a, b, c] = settings;
  switch (kind) {
    case Activation::elu:
      return where(x > 0, 0, exp(clamp_max(x, 0) * c) * (a * c * c));
    case Activation::gelu:
      return exp(x * x * -0.5) * (2 - x * x) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    case Activation::gelu_tanh: {
      const Tensor s = sigmoid(x * (x * x * element::kGeluCubic + element::kGeluLinear));
      const Tensor slope = x * x * (3 * element::kGeluCubic) + element::kGeluLinear;
      return s * (1 - s) *
             (slope * 2 + x * (x * (6 * element::kGeluCubic) + (1 - s * 2) * slope * slope));
    }
    case Activation::silu: {
      const Tensor s = sigmoid(x);
      return s * (1 - s) * (2 + x * (1 - s * 2));
    }
    case Activation::mish: {
      const Tensor s = sigmoid(x);
      const Tensor t = tanh(functional::softplus(x, 1, std::numeric_limits<double>::infinity()));
      return (1 - t * t) * s * (2 + x * (1 - s - t * s * 2));
    }
    case Activation::hardswish:
      return to(abs(x) < 3, x.dtype()) / 3;
    case Activation::softplus: {
      const Tensor s = sigmoid(x * a);
      return where(x * a < b, s * (1 - s) * a, 0);
    }
    default:
      return {};
  }
}

void define_primitives() {
  define_pointwise("_activate[_](Tensor self, int kind, float a, float b, float c)",
                   "The activation of this number, with its settings.")
      .writer([](const Tensor& offer, const Tensor& self, Int kind, double a, double b, double c) {
        return run(offer, {&self}, kind, {a, b, c});
      })
      .anywhere()
      .derivative("self: self, kind, a, b, c", _activate_backward);

  define_pointwise(
      "_activate_backward(Tensor grad, Tensor input, int kind, float a, float b, float c)",
      "`grad` times the slope of an activation at `input`.")
      .kernel([](const Tensor& grad, const Tensor& input, Int kind, double a, double b, double c) {
        return run({}, {&grad, &input}, kind, {a, b, c});
      })
      .anywhere()
      .derivative("grad: input, kind, a, b, c", _activate_backward)
      .derivative("input: grad, input, kind, a, b, c",
                  [](const Tensor& outer, const Tensor& grad, const Tensor& input, Int kind,
                     double a, double b, double c) {
                    const Tensor bend = curvature(input, static_cast<Activation>(kind), {a, b, c});
                    return bend.defined() ? outer * grad * bend : bend;
                  });
}

Tensor activated(std::string_view name, const Tensor& input, Activation kind, bool inplace,
                 const Settings& settings = {}) {
  cpu::require_dtype(name, input.dtype(), cpu::kReals);
  return (inplace ? _activate_ : _activate)(input, static_cast<Int>(kind), settings.a, settings.b,
                                            settings.c);
}

Tensor delivered(const Tensor& input, const Tensor& result, bool inplace) {
  return inplace ? copy_(input, result) : result;
}

bool holds_integers(const Tensor& input) {
  return (cpu::set_of(input.dtype()) & kIntegers) != 0;
}

/// A setting for a tensor of integers, without its fraction.
Int whole(double setting) {
  return Scalar(setting).to_int();
}

Tensor bounded(std::string_view name, const Tensor& input, double low, double high, bool inplace) {
  if (low > high) {
    throw std::invalid_argument(
        fmt::format("{}: min_val is {}, which is more than the max_val {}", name, low, high));
  }
  if (holds_integers(input)) {
    require(input.dtype() != DType::uint8 || low > -1, "{}: a tensor of uint8 has no bound {}",
            name, low);
    return delivered(input, clamp(input, whole(low), whole(high)), inplace);
  }
  return activated(name, input, Activation::hardtanh, inplace, {low, high});
}

Tensor thresholded(const Tensor& input, double threshold, double value, bool inplace) {
  if (holds_integers(input)) {
    return delivered(input, masked_fill(input, input <= whole(threshold), whole(value)), inplace);
  }
  return activated("threshold", input, Activation::threshold, inplace, {threshold, value});
}

Tensor learned_slopes(const Tensor& input, const Tensor& weight) {
  cpu::require_dtype("prelu", input.dtype(), cpu::kReals);
  require(weight.dtype() == input.dtype(), "prelu: the input is {}, but the weight is {}",
          name_of(input.dtype()), name_of(weight.dtype()));
  const Int channels = input.dim() < 2 ? 1 : input.size(1);
  if (weight.dim() > 1 || (weight.numel() != 1 && weight.numel() != channels)) {
    throw Error(fmt::format("prelu: a weight of shape {} does not fit an input of {} channels",
                            to_string(weight.shape()), channels));
  }
  Dims shape;
  for (Int dim = 1; dim < input.dim(); ++dim) {
    shape.push_back(dim == 1 ? weight.numel() : 1);
  }
  return input * where(input > 0, 1, reshape(weight, shape));
}

Tensor random_slopes(const Tensor& input, double lower, double upper, bool training, bool inplace) {
  require(std::isfinite(lower) && std::isfinite(upper) && lower <= upper,
          "rrelu: there are no slopes from {} to {}", lower, upper);
  if (!training) {
    return activated("rrelu", input, Activation::leaky_relu, inplace, {(lower + upper) / 2});
  }
  cpu::require_dtype("rrelu", input.dtype(), cpu::kReals);
  const Tensor slopes = masked_fill_(uniform_(empty_like(input), lower, upper), input > 0, 1);
  return inplace ? mul_(input, slopes) : input * slopes;
}

void define_rectifiers() {
  define_pointwise("nn.relu(Tensor input, bool inplace=False)", "`max(input, 0)`.")
      .composite([](const Tensor& x, bool inplace) { return inplace ? relu_(x) : relu(x); });
  define_pointwise("nn.relu6(Tensor input, bool inplace=False)", "`input`, kept from 0 to 6.")
      .composite([](const Tensor& x, bool inplace) { return bounded("relu6", x, 0, 6, inplace); });
  define_pointwise(
      "nn.hardtanh(Tensor input, float min_val=-1.0, float max_val=1.0, bool inplace=False)",
      "`input`, kept from `min_val` to `max_val`.")
      .composite([](const Tensor& x, double low, double high, bool inplace) {
        return bounded("hardtanh", x, low, high, inplace);
      });
  define_pointwise("nn.threshold(Tensor input, float threshold, float value, bool inplace=False)",
                   "`input` where it is above `threshold`, and `value` elsewhere.")
      .composite(thresholded);
  define_pointwise("nn.leaky_relu(Tensor input, float negative_slope=0.01, bool inplace=False)",
                   "`input`, times `negative_slope` where it is negative.")
      .composite([](const Tensor& x, double slope, bool inplace) {
        return activated("leaky_relu", x, Activation::leaky_relu, inplace, {slope});
      });
  define("nn.prelu(Tensor input, Tensor weight)",
         "`leaky_relu` with a learned slope, or one for each channel.")
      .composite(learned_slopes)
      .autocast(Precision::low);
  define_pointwise(
      "nn.rrelu(Tensor input, float lower=0.125, float upper=0.3333333333333333, "
      "bool training=False, bool inplace=False)",
      "`leaky_relu` with random slopes in training, and else with their mean.")
      .composite(random_slopes);

  define_pointwise("nn.hardswish(Tensor input, bool inplace=False)",
                   "`input * hardsigmoid(input)`.")
      .composite([](const Tensor& x, bool inplace) {
        return activated("hardswish", x, Activation::hardswish, inplace);
      });
  define_pointwise("nn.hardsigmoid(Tensor input, bool inplace=False)", "`relu6(input + 3) / 6`.")
      .composite([](const Tensor& x, bool inplace) {
        return activated("hardsigmoid", x, Activation::hardsigmoid, inplace);
      });
  define_pointwise("nn.hardshrink(Tensor input, float lambd=0.5)",
                   "`input`, but 0 within `lambd` of 0.")
      .composite([](const Tensor& x, double lambd) {
        return activated("hardshrink", x, Activation::hardshrink, false, {lambd});
      });
  define_pointwise("nn.softshrink(Tensor input, float lambd=0.5)",
                   "`input`, moved up to `lambd` towards 0.")
      .composite([](const Tensor& x, double lambd) {
        require(lambd >= 0, "softshrink: lambd must be 0 or more, not {}", lambd);
        return activated("softshrink", x, Activation::softshrink, false, {lambd});
      });
}

void define_curves() {
  define_pointwise("nn.elu(Tensor input, float alpha=1.0, bool inplace=False)",
                   "`input` where it is positive, and `alpha * expm1(input)` elsewhere.")
      .composite([](const Tensor& x, double alpha, bool inplace) {
        return activated("elu", x, Activation::elu, inplace, {alpha, 1, 1});
      });
  define_pointwise("nn.selu(Tensor input, bool inplace=False)",
                   "`elu`, scaled so that it keeps a mean of 0 and a variance of 1.")
      .composite([](const Tensor& x, bool inplace) {
        return activated("selu", x, Activation::elu, inplace,
                         {cpu::kSeluFloor, cpu::kSeluSlope, 1});
      });
  define_pointwise("nn.celu(Tensor input, float alpha=1.0, bool inplace=False)",
                   "`input` where it is positive, and `alpha * expm1(input / alpha)` elsewhere.")
      .composite([](const Tensor& x, double alpha, bool inplace) {
        require(alpha != 0, "celu: alpha must not be 0");
        return activated("celu", x, Activation::elu, inplace, {alpha, 1, 1 / alpha});
      });
  define_pointwise("nn.gelu(Tensor input, str approximate='none')",
                   "`input` times the standard normal distribution's share below it.")
      .composite([](const Tensor& x, const std::string& approximate) {
        const bool exact = approximate == "none";
        if (!exact && approximate != "tanh") {
          throw Error("gelu: approximate must be 'none' or 'tanh', not " + quote(approximate));
        }
        return activated("gelu", x, exact ? Activation::gelu : Activation::gelu_tanh, false);
      });
  define_pointwise("nn.silu(Tensor input, bool inplace=False)", "`input * sigmoid(input)`.")
      .composite([](const Tensor& x, bool inplace) {
        return activated("silu", x, Activation::silu, inplace);
      });
  define_pointwise("nn.mish(Tensor input, bool inplace=False)", "`input * tanh(softplus(input))`.")
      .composite([](const Tensor& x, bool inplace) {
        return activated("mish", x, Activation::mish, inplace);
      });
  define_pointwise("nn.softplus(Tensor input, float beta=1.0, float threshold=20.0)",
                   "`log1p(exp(beta * input)) / beta`, or `input` past `threshold / beta`.")
      .composite([](const Tensor& x, double beta, double threshold) {
        return activated("softplus", x, Activation::softplus, false, {beta, threshold});
      })
      .autocast(dispatch::kSingleOnGpu);
  define_pointwise("nn.logsigmoid(Tensor input)", "`log(sigmoid(input))`, without underflow.")
      .composite([](const Tensor& x) {
        return activated("logsigmoid", x, Activation::softplus, false,
                         {-1, std::numeric_limits<double>::infinity()});
      });
  define_pointwise("nn.softsign(Tensor input)", "`input / (1 + abs(input))`.")
      .composite([](const Tensor& x) { return x / (abs(x) + 1); });
  define_pointwise("nn.tanhshrink(Tensor input)", "`input - tanh(input)`.")
      .composite([](const Tensor& x) { return x - tanh(x); });
  define_pointwise("nn.sigmoid(Tensor input)", "`1 / (1 + exp(-input))`.")
      .composite([](const Tensor& x) { return sigmoid(x); });
  define_pointwise("nn.tanh(Tensor input)", "The hyperbolic tangent.")
      .composite([](const Tensor& x) { return tanh(x); });
  define("nn.glu(Tensor input, int dim=-1)",
         "The first half of a dimension times the sigmoid of its second half.")
      .composite([](const Tensor& x, Int dim) {
        cpu::require_dtype("glu", x.dtype(), cpu::kReals);
        require(x.dim() > 0, "glu: the tensor has no dimensions");
        const Int size = x.size(dim);
        require(size % 2 == 0, "glu: a dimension of size {} has no halves", size);
        const Tensors halves = split_with_sizes(x, {size / 2, size / 2}, dim);
        return halves[0] * sigmoid(halves[1]);
      });
}

void define_in_place() {
  define_pointwise("nn.relu_(Tensor self)", "`max(self, 0)`.").composite([](const Tensor& x) {
    relu_(x);
  });
  define_pointwise("nn.hardtanh_(Tensor self, float min_val=-1.0, float max_val=1.0)",
                   "`self`, kept from `min_val` to `max_val`.")
      .composite([](const Tensor& x, double low, double high) {
        functional::hardtanh(x, low, high, true);
      });
  define_pointwise("nn.threshold_(Tensor self, float threshold, float value)",
                   "`self` where it is above `threshold`, and `value` elsewhere.")
      .composite([](const Tensor& x, double threshold, double value) {
        thresholded(x, threshold, value, true);
      });
  define_pointwise("nn.leaky_relu_(Tensor self, float negative_slope=0.01)",
                   "`self`, times `negative_slope` where it is negative.")
      .composite([](const Tensor& x, double slope) { functional::leaky_relu(x, slope, true); });
  define_pointwise(
      "nn.rrelu_(Tensor self, float lower=0.125, float upper=0.3333333333333333, "
      "bool training=False)",
      "`leaky_relu` with random slopes in training, and else with their mean.")
      .composite([](const Tensor& x, double lower, double upper, bool training) {
        random_slopes(x, lower, upper, training, true);
      });
  define_pointwise("nn.elu_(Tensor self, float alpha=1.0)",
                   "`self` where it is positive, and `alpha * expm1(self)` elsewhere.")
      .composite([](const Tensor& x, double alpha) { functional::elu(x, alpha, true); });
}

const Definitions kDefinitions([] {
  define_primitives();
  define_rectifiers();
  define_curves();
  define_in_place();
});

}  // namespace
}  // namespace hr::ops
