/// The hinge losses, of scores and of distances.
#include <stdexcept>

#include "tensor_engine/api/losses_operators.h"
#include "tensor_engine/api/norms_operators.h"
#include "tensor_engine/ops/losses/loss.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using Text = std::string;

void check_ranks(std::string_view name, const Tensor& a, const Tensor& b, const Tensor& c) {
  require(a.dim() == b.dim() && a.dim() == c.dim(),
          "{} needs tensors with one number of dimensions, but they have {}, {} and {}", name,
          a.dim(), b.dim(), c.dim());
}

Tensor ranking(const Tensor& first, const Tensor& second, const Tensor& target, double margin,
               const Text& reduction) {
  const LossCall call("margin_ranking_loss", reduction, {&first, &second, &target});
  check_ranks("margin_ranking_loss", first, second, target);
  const Tensor lead = (call.widened(first) - call.widened(second)) * call.widened(target);
  return call.reduced(clamp_min(margin - lead, 0));
}

Tensor hinge_embedding(const Tensor& input, const Tensor& target, double margin,
                       const Text& reduction) {
  const LossCall call("hinge_embedding_loss", reduction, {&input});
  const Tensor x = call.widened(input);
  return call.reduced(where(target == -1, 0, x) + where(target == 1, 0, clamp_min(margin - x, 0)));
}

Tensor cosine_embedding(const Tensor& first, const Tensor& second, const Tensor& target,
                        double margin, const Text& reduction) {
  const LossCall call("cosine_embedding_loss", reduction, {&first, &second});
  require(target.dim() <= 1 && first.dim() == target.dim() + 1 && second.dim() == first.dim(),
          "cosine_embedding_loss needs two matrices and a vector, or two vectors and a number, "
          "but the tensors have {}, {} and {} dimensions",
          first.dim(), second.dim(), target.dim());
  const Tensor a = call.widened(first);
  const Tensor b = call.widened(second);
  const auto squared_length = [](const Tensor& x) { return sum(square(x), -1) + 1e-12; };
  const Tensor cosine = sum(a * b, -1) / sqrt(squared_length(a) * squared_length(b));
  return call.reduced(
      where(target == 1, 1 - cosine, where(target == -1, clamp_min(cosine - margin, 0), 0)));
}

Tensor triplet(const Tensor& anchor, const Tensor& positive, const Tensor& negative, double margin,
               double p, double eps, bool swap, const Text& reduction) {
  const LossCall call("triplet_margin_loss", reduction, {&anchor, &positive, &negative});
  if (margin <= 0) {
    throw std::invalid_argument(
        fmt::format("triplet_margin_loss: margin must be positive, not {}", margin));
  }
  check_ranks("triplet_margin_loss", anchor, positive, negative);
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    return nn::functional::pairwise_distance(call.widened(a), call.widened(b), p, eps);
  };
  const Tensor far = distance(anchor, negative);
  const Tensor nearest = swap ? minimum(far, distance(positive, negative)) : far;
  return call.reduced(clamp_min(distance(anchor, positive) - nearest + margin, 0));
}

/// The scores with a row for each sample.
Tensor score_rows(std::string_view name, const Tensor& input) {
  if (input.dim() > 2 || (input.dim() > 0 && input.size(-1) == 0)) {
    throw Error(
        fmt::format("{} needs a vector or a matrix of scores for some classes, not shape {}", name,
                    to_string(input.shape())));
  }
  return input.dim() == 2 ? input : reshape(input, {1, input.numel()});
}

void check_classes(std::string_view name, const Tensor& input, const Tensor& target, bool fits,
                   Int low, Int count) {
  if (!fits) {
    throw Error(fmt::format("{}: a target of shape {} does not fit an input of shape {}", name,
                            to_string(target.shape()), to_string(input.shape())));
  }
  require(target.dtype() == DType::int64, "{}: the classes in target must be int64, not {}", name,
          name_of(target.dtype()));
  check_within(name, "target", target, low, count - 1);
}

Tensor multi_margin(const Tensor& input, const Tensor& target, Int p, double margin,
                    const Tensor& weight, const Text& reduction) {
  constexpr std::string_view kName = "multi_margin_loss";
  const LossCall call(kName, reduction, {&input});
  if (p != 1 && p != 2) {
    throw std::invalid_argument(fmt::format("{}: p must be 1 or 2, not {}", kName, p));
  }
  const Tensor x = score_rows(kName, call.widened(input));
  check_classes(kName, input, target, target.dim() <= 1 && target.numel() == x.size(0), 0,
                x.size(1));
  call.check_class_weight(weight, x.size(1));
  const Tensor classes = reshape(target, {x.size(0), 1});
  const Tensor hinges = scatter(relu(x - gather(x, 1, classes) + margin), 1, classes, 0);
  const Tensor losses = reshape(mean(p == 2 ? square(hinges) : hinges, 1), target.shape());
  return call.reduced(losses, weight.defined() ? take(weight, target) : weight);
}

Tensor multilabel_margin(const Tensor& input, const Tensor& target, const Text& reduction) {
  constexpr std::string_view kName = "multilabel_margin_loss";
  const LossCall call(kName, reduction, {&input});
  const Tensor x = score_rows(kName, call.widened(input));
  check_classes(kName, input, target, target.shape() == input.shape(), -1, x.size(1));
  // A sample's classes end at its first -1.
  const Tensor given = reshape(target, x.shape());
  const Tensor listed = cumprod(given >= 0, 1);
  const Int most = x.size(0) == 0 ? 0 : amax(sum(listed, 1)).item().to_int();
  const Tensor classes = clamp_min(narrow(given, 1, 0, most), 0);
  const Tensor counted = narrow(listed, 1, 0, most);
  const Tensor others = scatter_add(zeros_like(given), 1, classes, counted) == 0;
  const Tensor hinges = relu(unsqueeze(x, 1) - unsqueeze(gather(x, 1, classes), 2) + 1);
  const Tensor pairs = unsqueeze(others, 1) & unsqueeze(counted == 1, 2);
  const Tensor losses = sum(where(pairs, hinges, 0), {1, 2}) / x.size(1);
  return call.reduced(input.dim() == 2 ? losses : squeeze(losses, 0));
}

const Definitions kDefinitions([] {
  define(
      "nn.margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, *, "
      "str reduction='mean')",
      "The hinge loss of the order of two scores.")
      .composite(ranking)
      .autocast(Precision::single);
  define(
      "nn.hinge_embedding_loss(Tensor input, Tensor target, float margin=1.0, *, str "
      "reduction='mean')",
      "A distance where the target is 1, and its lack to `margin` where it is -1.")
      .composite(hinge_embedding)
      .autocast(Precision::single);
  define(
      "nn.cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, *, "
      "str reduction='mean')",
      "Draws pairs together where the target is 1, and apart where it is -1.")
      .composite(cosine_embedding)
      .autocast(Precision::single);
  define(
      "nn.triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, "
      "float p=2.0, float eps=1e-06, bool swap=False, *, str reduction='mean')",
      "By how much the negative is less than `margin` farther than the positive.")
      .composite(triplet)
      .autocast(Precision::single);
  define(
      "nn.multi_margin_loss(Tensor input, Tensor target, int p=1, float margin=1.0, Tensor? "
      "weight=None, *, str reduction='mean')",
      "The hinge loss of the target's score against every other.")
      .composite(multi_margin)
      .autocast(Precision::single);
  define("nn.multilabel_margin_loss(Tensor input, Tensor target, *, str reduction='mean')",
         "The hinge loss of each listed class's score against every other. A list ends at -1.")
      .composite(multilabel_margin)
      .autocast(Precision::single);
});

}  // namespace
}  // namespace hr::ops
