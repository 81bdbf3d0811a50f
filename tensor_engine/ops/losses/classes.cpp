/// The losses of a choice among classes: cross entropy and the negative log-likelihood.
#include <cmath>
#include <stdexcept>

#include "tensor_engine/api/losses_operators.h"
#include "tensor_engine/cpu/norms/logits.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/folds/classes.h"
#include "tensor_engine/cuda/folds/softmax.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/losses/loss.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using cpu::kNoClass;

Int class_dim(const Dims& shape) {
  return shape.size() == 1 ? 0 : 1;
}

/// The class of each target or kNoClass, and how much its loss counts in the result.
std::tuple<Tensor, Tensor> read_targets(const Tensor& target, const Tensor& weight, Int count,
                                        Int ignored, bool averaged, DType dtype) {
  if (working_device().is_cuda()) {
    return cuda::read_targets("cross_entropy or nll_loss", cuda::packed(target, DType::int64),
                              weight.defined() ? cuda::packed(weight, dtype) : weight, count,
                              ignored, averaged, dtype);
  }
  const Tensor targets = cpu::packed(target, DType::int64);
  const Tensor weights = weight.defined() ? cpu::packed(weight, DType::float64) : weight;
  const Tensor classes = allocate(target.shape(), DType::int64);
  const Tensor shares = allocate(target.shape(), DType::float64);
  const Int* given = targets.data<Int>();
  const double* by_class = weight.defined() ? weights.data<double>() : nullptr;
  Int* chosen = classes.data<Int>();
  auto* share = shares.data<double>();
  double total = 0;
  for (Int i = 0; i < target.numel(); ++i) {
    const bool counts = given[i] != ignored;
    if (counts && (given[i] < 0 || given[i] >= count)) {
      throw std::out_of_range(fmt::format(
          "Target {} is out of bounds: there are {} classes, and ignore_index is {}. It is "
          "element {} of the target.",
          given[i], count, ignored, i));
    }
    chosen[i] = counts ? given[i] : kNoClass;
    share[i] = !counts ? 0 : by_class != nullptr ? by_class[given[i]] : 1;
    total += share[i];
  }
  for (Int i = 0; averaged && i < target.numel(); ++i) {
    share[i] = chosen[i] == kNoClass ? 0 : share[i] / total;
  }
  return {classes, cpu::converted(shares, dtype)};
}

std::tuple<Tensor, Tensor> class_loss_on_gpu(const Tensor& input, const Tensor& classes,
                                             const Tensor& shares, Reduction reduction,
                                             bool logits) {
  const Tensor scores = cuda::packed(input, input.dtype());
  // A lone target may have been on the CPU.
  const Tensor chosen = cuda::packed(classes, DType::int64);
  const Tensor terms = logits ? cuda::softmax_terms(scores, chosen) : Tensor();
  return {cuda::class_loss(scores, chosen, cuda::packed(shares, input.dtype()), terms,
                           reduction == Reduction::none, reduction == Reduction::mean),
          terms};
}

std::tuple<Tensor, Tensor> class_loss(const Tensor& input, const Tensor& classes,
                                      const Tensor& shares, Int reduction, bool logits) {
  if (working_device().is_cuda()) {
    return class_loss_on_gpu(input, classes, shares, static_cast<Reduction>(reduction), logits);
  }
  const Tensor scores = cpu::packed(input, input.dtype());
  const Tensor terms = logits ? cpu::softmax_terms(scores, classes) : allocate({0}, input.dtype());
  const cpu::Lines lines(input.shape(), class_dim(input.shape()));
  const bool each = static_cast<Reduction>(reduction) == Reduction::none;
  const Tensor result = allocate(each ? classes.shape() : Dims(), input.dtype());
  cpu::switch_dtype<cpu::kFloats>("nll_loss", input.dtype(), [&]<class T>(T) {
    const T* score = scores.data<T>();
    const T* term = terms.data<T>();
    const T* share = shares.data<T>();
    const Int* chosen = classes.data<Int>();
    T* out = result.data<T>();
    double total = 0;
    bool any = false;
    for (Int i = 0; i < classes.numel(); ++i) {
      T loss = 0;
      if (chosen[i] != kNoClass) {
        const T picked = score[lines.start(i) + chosen[i] * lines.inner];
        loss = share[i] * (logits ? term[2 * i] - picked + std::log(term[2 * i + 1]) : -picked);
        any = true;
      }
      total += loss;
      if (each) {
        out[i] = loss;
      }
    }
    if (!each) {
      const bool no_mean = !any && static_cast<Reduction>(reduction) == Reduction::mean;
      *out = static_cast<T>(no_mean ? std::nan("") : total);
    }
  });
  return {result, terms};
}

/// Of the sum of the log-probabilities at `classes` times `factors`, for an input of `shape`.
Tensor spread(const Tensor& factors, const Tensor& classes, const Dims& shape) {
  const Int dim = class_dim(shape);
  Tensor result = zeros(shape, {.dtype = factors.dtype()});
  if (result.numel() == 0) {
    return result;
  }
  return scatter_(result, dim, unsqueeze(clamp_min(classes, 0), dim), unsqueeze(factors, dim));
}

Tensor factors_of(const Tensor& grad, const Tensor& classes, const Tensor& shares) {
  return masked_fill(grad * shares, classes == kNoClass, 0);
}

Tensor logits_gradient(const Tensor& grad, const Tensor& input, const Tensor& classes,
                       const Tensor& shares, const Tensor& terms) {
  if (!is_grad_enabled()) {
    return _cross_entropy_backward(grad * shares, input, classes, terms);
  }
  const Tensor factors = factors_of(grad, classes, shares);
  return softmax(input, 1) * unsqueeze(factors, 1) - spread(factors, classes, input.shape());
}

/// The targets of one call, which have been checked against the input.
struct Targets {
  Targets(std::string_view name, const LossCall& call, const Tensor& input, const Tensor& target,
          const Tensor& weight, Int ignored) {
    const Int dim = class_dim(input.shape());
    const Dims shape = input.shape().without(dim);
    const bool lone = dim == 0 && target.shape() == Dims{1};
    if (target.shape() != shape && !lone) {
      const std::string message =
          fmt::format("{}: an input of shape {} needs a target of shape {}, not {}", name,
                      to_string(input.shape()), to_string(shape), to_string(target.shape()));
      if (target.dim() == 0 ? dim == 1 : dim == 0 || target.size(0) != shape[0]) {
        throw std::invalid_argument(message);
      }
      throw Error(message);
    }
    require(target.dtype() == DType::int64 || target.dtype() == DType::uint8,
            "{}: the classes in target must be int64, not {}", name, name_of(target.dtype()));
    call.check_class_weight(weight, input.size(dim));
    std::tie(classes, shares) =
        _read_targets(lone ? squeeze(target, 0) : target, weight, input.size(dim), ignored,
                      call.reduction() == Reduction::mean, cpu::compute_dtype(input.dtype()));
  }

  Tensor classes;
  Tensor shares;
};

void check_input(std::string_view name, const Tensor& input) {
  if (input.dim() == 0) {
    throw std::invalid_argument(fmt::format("{}: the input has no dimension of classes", name));
  }
  cpu::require_dtype(name, input.dtype(), cpu::kReals);
}

Tensor checked_nll(const Tensor& input, const Tensor& target, const Tensor& weight, Int ignored,
                   const std::string& reduction) {
  check_input("nll_loss", input);
  const LossCall call("nll_loss", reduction, {&input});
  const Targets targets("nll_loss", call, input, target, weight, ignored);
  return call.narrowed(_nll_loss(call.widened(input), targets.classes, targets.shares,
                                 static_cast<Int>(call.reduction())));
}

/// The sum over the classes, each times its weight.
Tensor class_sum(const Tensor& terms, const Tensor& weight) {
  const Int dim = class_dim(terms.shape());
  if (!weight.defined()) {
    return sum(terms, dim);
  }
  Dims shape{weight.numel()};
  for (Int i = dim + 1; i < terms.dim(); ++i) {
    shape.push_back(1);
  }
  return sum(terms * reshape(weight, shape), dim);
}

Tensor with_probabilities(const Tensor& input, const Tensor& target, const Tensor& weight,
                          Int ignored, const std::string& reduction, double smoothing) {
  require(is_floating(target.dtype()),
          "cross_entropy: a target of the input's shape holds probabilities, so it cannot be {}",
          name_of(target.dtype()));
  require(ignored < 0, "cross_entropy: ignore_index is for classes, not for probabilities");
  const LossCall call("cross_entropy", reduction, {&input, &target, &weight});
  const Int dim = class_dim(input.shape());
  require(!weight.defined() || weight.shape() == Dims{input.size(dim)},
          "cross_entropy: weight needs one number for each of {} classes", input.size(dim));
  Tensor wanted = call.widened(target);
  if (smoothing > 0) {
    wanted = wanted * (1 - smoothing) + smoothing / static_cast<double>(input.size(dim));
  }
  return call.reduced(
      -class_sum(log_softmax(call.widened(input), dim) * wanted, call.widened(weight)));
}

Tensor checked_cross_entropy(const Tensor& input, const Tensor& target, const Tensor& weight,
                             Int ignored, const std::string& reduction, double smoothing) {
  check_input("cross_entropy", input);
  require(smoothing >= 0 && smoothing <= 1,
          "cross_entropy: label_smoothing must be from 0 to 1, not {}", smoothing);
  if (target.shape() == input.shape()) {
    return with_probabilities(input, target, weight, ignored, reduction, smoothing);
  }
  const LossCall call("cross_entropy", reduction, {&input});
  const auto [classes, shares] = Targets("cross_entropy", call, input, target, weight, ignored);
  const auto code = static_cast<Int>(call.reduction());
  if (input.dim() == 2 && smoothing == 0) {
    return call.narrowed(std::get<0>(_cross_entropy(call.widened(input), classes, shares, code)));
  }
  const Int dim = class_dim(input.shape());
  const Tensor logs = log_softmax(call.widened(input), dim);
  const Tensor picked = _nll_loss(logs, classes, shares, code);
  if (smoothing == 0) {
    return call.narrowed(picked);
  }
  const Tensor weights = call.widened(weight);
  const Tensor unused = classes == kNoClass;
  Tensor all = masked_fill(class_sum(logs, weights), unused, 0);
  if (call.reduction() != Reduction::none) {
    all = sum(all);
  }
  if (call.reduction() == Reduction::mean) {
    all = all / sum(weight.defined() ? masked_fill(take(weights, classes), unused, 0) : ~unused);
  }
  return call.narrowed(picked * (1 - smoothing) -
                       all * (smoothing / static_cast<double>(input.size(dim))));
}

const Definitions kDefinitions([] {
  define(
      "_read_targets(Tensor target, Tensor? weight, int count, int ignored, bool averaged, DType "
      "dtype) -> (classes, shares)",
      "Each target's class, or -1 if it is ignored, and what its loss is multiplied by.")
      .kernel(read_targets)
      .anywhere()
      .constant();
  define("_nll_loss(Tensor input, Tensor classes, Tensor shares, int reduction)",
         "`nll_loss` for the results of `_read_targets`.")
      .kernel([](const Tensor& input, const Tensor& classes, const Tensor& shares, Int reduction) {
        return std::get<0>(class_loss(input, classes, shares, reduction, false));
      })
      .anywhere()
      .derivative(
          "input: input.shape, classes, shares",
          [](const Tensor& grad, const Dims& shape, const Tensor& classes, const Tensor& shares) {
            return spread(factors_of(-grad, classes, shares), classes, shape);
          });
  define(
      "_cross_entropy(Tensor input, Tensor classes, Tensor shares, int reduction) -> (loss, terms)",
      "`cross_entropy` for a matrix and the results of `_read_targets`.")
      .kernel([](const Tensor& input, const Tensor& classes, const Tensor& shares, Int reduction) {
        return class_loss(input, classes, shares, reduction, true);
      })
      .anywhere()
      .derivative("input: input, classes, shares, terms", logits_gradient);
  define("_cross_entropy_backward(Tensor factors, Tensor input, Tensor classes, Tensor terms)",
         "The gradient of `_cross_entropy`, with a factor for each row.")
      .kernel([](const Tensor& factors, const Tensor& input, const Tensor& classes,
                 const Tensor& terms) {
        const auto backward =
            input.device().is_cpu() ? cpu::cross_entropy_backward : cuda::cross_entropy_backward;
        return backward(device::packed(input, input.dtype()), classes, terms,
                        device::packed(factors, input.dtype()));
      })
      .anywhere();

  define(
      "nn.nll_loss(Tensor input, Tensor target, Tensor? weight=None, *, int ignore_index=-100, str "
      "reduction='mean')",
      "Minus the log-probability that the input gives each target class.")
      .composite(checked_nll)
      .autocast(Precision::single);
  define(
      "nn.cross_entropy(Tensor input, Tensor target, Tensor? weight=None, *, int "
      "ignore_index=-100, str reduction='mean', float label_smoothing=0.0)",
      "The cross entropy of logits with classes, or with probabilities.")
      .composite(checked_cross_entropy)
      .autocast(Precision::single);
});

}  // namespace
}  // namespace hr::ops
