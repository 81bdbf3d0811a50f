/// The passes that rewrite convolutions and linear layers.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/graph/passes/aliases.h"
#include "tensor_engine/graph/passes/layouts.h"
#include "tensor_engine/graph/passes/passes.h"

namespace hr::graph::passes {
namespace {

using Int = std::int64_t;

bool is_convolution(const Node& node) {
  return calls_any(node, {"nn.conv1d", "nn.conv2d", "nn.conv3d"});
}

bool is_plain_number(const Term& term) {
  return term.get_if<Int>() != nullptr || term.get_if<double>() != nullptr;
}

bool have_one_example(const Node& a, const Node& b) {
  return a.example && b.example && a.example->dtype == b.example->dtype &&
         a.example->shape == b.example->shape;
}

/// The value of `term`, if `user` is all that reads it.
Node* read_only_by(const Term& term, const Node& user) {
  Node* node = term.node();
  return node != nullptr && node->users().size() == 1 && node->users()[0] == &user ? node : nullptr;
}

/// A convolution's padding as numbers. Nothing if it is more at one end than at the other.
std::optional<Term> padding_of(const Node& node) {
  const Term& padding = node.argument("padding");
  const auto* word = padding.get_if<std::string>();
  if (word == nullptr || *word == "valid") {
    return word == nullptr ? padding : Term(Dims{0});
  }
  const Node* weight = node.argument("weight").node();
  bool is_known = holds_tensor(*weight);
  for_each_node(node.argument("dilation"), [&](const Node& /*size*/) { is_known = false; });
  const Dims gaps = is_known ? node.argument("dilation").dims() : Dims();
  if (gaps.empty()) {
    return {};
  }
  Dims halves;
  for (Int dim = 2; dim < weight->tensor.dim(); ++dim) {
    const Int whole = (weight->tensor.size(dim) - 1) * gaps[(dim - 2) % gaps.size()];
    if (whole % 2 != 0) {
      return {};
    }
    halves.push_back(whole / 2);
  }
  return halves;
}

/// A call that `_fused_conv` or `_fused_linear` could make.
struct Layer {
  static std::optional<Layer> of(const Node* node) {
    if (node == nullptr || !node->example || is_integral(node->example->dtype) ||
        is_complex(node->example->dtype)) {
      return {};
    }
    Layer layer{is_convolution(*node) || node->calls("_fused_conv"), node->arguments()};
    if (calls_any(*node, {"_fused_conv", "_fused_linear"})) {
      return layer;
    }
    if (layer.convolves) {
      const std::optional<Term> padding = padding_of(*node);
      if (!padding) {
        return {};
      }
      layer.arguments[node->op->find("padding")] = *padding;
    } else if (!node->calls("nn.linear")) {
      return {};
    }
    layer.arguments.resize(layer.arguments.size() + 3);
    return layer;
  }

  Term& weight() { return arguments[1]; }
  Term& bias() { return arguments[2]; }
  Term& groups() { return arguments[6]; }
  Term& residual() { return arguments.end()[-3]; }
  Term& min() { return arguments.end()[-2]; }
  Term& max() { return arguments.end()[-1]; }
  bool clamps() { return !min().is_none() || !max().is_none(); }

  /// Puts a call of this `family` in the place of `old`, with the module of `like`.
  Node& replace(Node& old, const std::string& family, const Node& like, Aliases& aliases) const {
    Graph& graph = old.graph();
    graph.insert_before(&old);
    const dispatch::Op& op = dispatch::find_operator(family + (convolves ? "conv" : "linear"));
    Node* added = graph.add_call(op, arguments, {}, &like);
    graph.insert_before(nullptr);
    added->example = old.example;
    aliases.replace(old, *added);
    old.replace_uses(added);
    graph.erase(old);
    return *added;
  }

  bool convolves;
  std::vector<Term> arguments;
};

/// What a batch norm does to each channel: `x * scale + shift`, in float64.
struct Affine {
  Tensor scale;
  Tensor shift;
};

/// Nothing unless `term` is None, which gives `fallback`, or a constant of `count` elements.
Tensor vector_of(const Term& term, Int count, const Aliases& aliases, const Tensor& fallback = {}) {
  const Tensor tensor = aliases.fixed_tensor(term);
  return tensor.defined() && tensor.shape() == Dims{count} ? to(tensor, DType::float64)
         : term.is_none()                                  ? fallback
                                                           : Tensor();
}

/// Of `bias` and then `norm`, for a layer of `count` channels.
std::optional<Affine> affine_of(const Node& norm, const Term& bias, Int count,
                                const Aliases& aliases) {
  const Tensor zero = number_tensor(0.0);
  const Tensor mean = vector_of(norm.argument("running_mean"), count, aliases);
  const Tensor variance = vector_of(norm.argument("running_var"), count, aliases);
  const Tensor factor = vector_of(norm.argument("weight"), count, aliases, number_tensor(1.0));
  const Tensor before = vector_of(bias, count, aliases, zero);
  const Tensor after = vector_of(norm.argument("bias"), count, aliases, zero);
  if (norm.argument("training") != Term(false) || !is_plain_number(norm.argument("eps")) ||
      !std::ranges::all_of(std::array{mean, variance, factor, before, after}, &Tensor::defined)) {
    return {};
  }
  const Tensor scale = factor / sqrt(variance + norm.argument("eps").real());
  return Affine{scale, (before - mean) * scale + after};
}

void fold(Node& layer, Node& norm, Aliases& aliases) {
  const bool transposed =
      calls_any(layer, {"nn.conv_transpose1d", "nn.conv_transpose2d", "nn.conv_transpose3d"}) &&
      layer.argument("groups") == Term(1);
  if (!transposed && !is_convolution(layer) && !layer.calls("nn.linear")) {
    return;
  }
  // With another number of dimensions, the layer's channels are not the second.
  const Tensor weight = aliases.fixed_tensor(layer.argument("weight"));
  if (!weight.defined() || !have_one_example(layer, norm) || weight.dim() < 2 ||
      weight.dim() != std::ssize(layer.example->shape)) {
    return;
  }
  const Int axis = transposed ? 1 : 0;
  const auto affine = affine_of(norm, layer.argument("bias"), weight.size(axis), aliases);
  if (!affine) {
    return;
  }
  Dims shape{-1};
  while (std::ssize(shape) + axis < weight.dim()) {
    shape.push_back(1);
  }
  // New tensors, since another layer may share the old ones.
  const auto set = [&](std::string_view parameter, const Tensor& value) {
    Graph& graph = layer.graph();
    graph.insert_before(&layer);
    Node* constant = graph.add_constant(value);
    graph.insert_before(nullptr);
    aliases.replace(*norm.argument("running_mean").node(), *constant);
    layer.set_argument(parameter, constant);
  };
  set("weight", copy_(clone(weight), weight * reshape(affine->scale, shape)));
  set("bias", to(affine->shift, weight.dtype()));
  norm.replace_uses(&layer);
  layer.graph().erase(norm);
}

/// The least and the most that an activation gives, if clamping is all that it does.
std::optional<std::pair<Term, Term>> bounds_of(const Node& node) {
  std::pair<Term, Term> bounds;
  if (calls_any(node, {"relu", "nn.relu", "nn.relu6"})) {
    bounds = {0.0, node.calls("nn.relu6") ? Term(6.0) : Term()};
  } else if (calls_any(node, {"nn.hardtanh", "clamp"})) {
    bounds = {node.arguments()[1], node.arguments()[2]};
  } else {
    return {};
  }
  for (Term* bound : {&bounds.first, &bounds.second}) {
    if (is_plain_number(*bound) && !std::isnan(bound->real())) {
      *bound = bound->real();
    } else if (!bound->is_none()) {
      return {};
    }
  }
  const bool has_both = !bounds.first.is_none() && !bounds.second.is_none();
  return has_both && bounds.first.real() > bounds.second.real() ? std::nullopt
                                                                : std::optional(bounds);
}

class Fusion {
 public:
  explicit Fusion(Graph& graph)
      : graph_(graph), aliases_(graph), visible_(with_visible_strides(graph, aliases_)) {}

  void run() {
    for (Node* node : graph_.nodes()) {
      if (const auto bounds = bounds_of(*node)) {
        take_clamp(*node, bounds->first, bounds->second);
      } else if (node->calls("add") && is_plain_number(node->argument("alpha")) &&
                 node->argument("alpha").real() == 1 && !take_sum(*node, 0)) {
        take_sum(*node, 1);
      }
    }
    allow_for_strides(graph_, std::move(changed_));
  }

 private:
  /// The layer that makes this argument for `user` alone, if it could do so in its place.
  std::optional<Layer> layer_for(const Node& user, std::size_t argument) const {
    const Node* node = read_only_by(user.arguments()[argument], user);
    std::optional<Layer> layer = Layer::of(node);
    const bool suits = layer && !layer->clamps() && have_one_example(*node, user) &&
                       aliases_.may_run_at(*node, user);
    return suits ? layer : std::nullopt;
  }

  Node& merge(const Layer& layer, Node& user, std::size_t argument) {
    Node& old = *user.arguments()[argument].node();
    Node& fused = layer.replace(user, "_fused_", old, aliases_);
    if (changed_.contains(&old)) {
      changed_.insert(&fused);
    }
    graph_.erase(old);
    return fused;
  }

  void take_clamp(Node& clamp, const Term& min, const Term& max) {
    if (std::optional<Layer> layer = layer_for(clamp, 0)) {
      layer->min() = min;
      layer->max() = max;
      merge(*layer, clamp, 0);
    }
  }

  bool take_sum(Node& sum, std::size_t argument) {
    std::optional<Layer> layer = layer_for(sum, argument);
    Node* other = sum.arguments()[1 - argument].node();
    if (!layer || !layer->residual().is_none() || other == nullptr ||
        other == sum.arguments()[argument].node() || !have_one_example(*other, sum)) {
      return false;
    }
    // The sum would have had the strides of the other, and in place would have changed it.
    const bool unseen = is_fresh(*other) && other->users().size() == 1;
    if (argument == 1 && (visible_.contains(&sum) || (sum.in_place && !unseen))) {
      return false;
    }
    layer->residual() = other;
    const Node& fused = merge(*layer, sum, argument);
    if (argument == 1) {
      changed_.insert(&fused);
    }
    return true;
  }

  Graph& graph_;
  Aliases aliases_;
  Nodes visible_;
  Nodes changed_;
};

/// Whether the packed kernels can do this layer, and are fast at it.
bool suits_packing(Layer& layer, const Node& node, const Aliases& aliases) {
  const Tensor weight = aliases.fixed_tensor(layer.weight());
  if (!weight.defined() || weight.dtype() != DType::float32 || !weight.device().is_cpu() ||
      weight.is_sparse() || weight.numel() == 0 || node.example->dtype != DType::float32) {
    return false;
  }
  if (!layer.convolves) {
    const Tensor bias = aliases.fixed_tensor(layer.bias());
    return weight.dim() == 2 &&
           (layer.bias().is_none() || (bias.defined() && bias.shape() == Dims{weight.size(0)}));
  }
  // A group of a few channels would leave most of a panel empty.
  const Int* groups = layer.groups().get_if<Int>();
  return groups != nullptr && (*groups == 1 || weight.size(0) / 16 >= *groups ||
                               (weight.size(0) == *groups && weight.size(1) == 1));
}

void pack_pool(Node& pool) {
  std::vector<Term> arguments = pool.arguments();
  const int rank = pool.calls("nn.max_pool1d") ? 1 : pool.calls("nn.max_pool2d") ? 2 : 3;
  arguments.emplace(arguments.begin() + 1, rank);
  pool.op = &dispatch::find_operator("_packed_max_pool");
  pool.set_arguments(std::move(arguments));
}

}  // namespace

void fold_batch_norm(Graph& graph) {
  Aliases aliases(graph);
  for (Node* node : graph.nodes()) {
    if (node->calls("nn.batch_norm")) {
      if (Node* layer = read_only_by(node->argument("input"), *node)) {
        fold(*layer, *node, aliases);
      }
    }
  }
}

void fuse_activations(Graph& graph) {
  Fusion(graph).run();
}

void prepack_weights(Graph& graph) {
  Aliases aliases(graph);
  const Nodes visible = with_visible_strides(graph, aliases);
  Nodes changed;
  for (Node* node : graph.nodes()) {
    std::optional<Layer> layer = Layer::of(node);
    if (layer && suits_packing(*layer, *node, aliases) &&
        !(layer->convolves && visible.contains(node))) {
      const Node& packed = layer->replace(*node, "_packed_", *node, aliases);
      if (layer->convolves) {
        changed.insert(&packed);
      }
    } else if (calls_any(*node, {"nn.max_pool1d", "nn.max_pool2d", "nn.max_pool3d"}) &&
               changed.contains(node->argument("input").node())) {
      pack_pool(*node);
    }
  }
  allow_for_strides(graph, std::move(changed));
}

}  // namespace hr::graph::passes
