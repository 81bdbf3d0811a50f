#include "tensor_engine/autograd/functional.h"

#include <fmt/core.h>

#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::autograd {
namespace {

using Tensors = std::vector<Tensor>;

/// Tensors of their own, so that an input that is given twice has two gradients.
Tensors tracked(const Tensors& inputs, bool create_graph) {
  Tensors result;
  for (const Tensor& input : inputs) {
    result.push_back(create_graph && input.requires_grad() ? view(input, input.shape())
                                                           : detached(input).requires_grad_());
  }
  return result;
}

Tensors finished(Tensors tensors, bool create_graph) {
  for (Tensor& tensor : tensors) {
    tensor = create_graph ? tensor : detached(tensor);
  }
  return tensors;
}

/// `grad`, with zeros where there is no dependence.
Tensors gradients(const Tensors& outputs, const Tensors& inputs, const Tensors& v,
                  FunctionalOptions options) {
  Tensors used;
  Tensors given;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].requires_grad()) {
      used.push_back(outputs[i]);
      given.push_back(v[i]);
    } else if (options.strict) {
      throw Error(fmt::format("output {} depends on no input, which strict=True refuses", i));
    }
  }
  Tensors result = grad(used, inputs, given, {true, options.create_graph, true});
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (!result[i].defined() && options.strict) {
      throw Error(
          fmt::format("the outputs do not depend on input {}, which strict=True refuses", i));
    }
    result[i] = result[i].defined() ? result[i] : zeros_like(inputs[i]);
  }
  return result;
}

Tensors vector_for(const Tensors& partners, const Tensors& v) {
  if (v.empty()) {
    if (partners.size() != 1 || partners[0].numel() != 1) {
      throw Error("v can be left out only where it would be one tensor of one element");
    }
    return {ones_like(partners[0])};
  }
  if (v.size() != partners.size()) {
    throw Error(fmt::format("v has {} tensors, but must have {}", v.size(), partners.size()));
  }
  for (std::size_t i = 0; i < v.size(); ++i) {
    if (v[i].shape() != partners[i].shape()) {
      throw Error(fmt::format("tensor {} of v has shape {}, but must have {}", i,
                              to_string(v[i].shape()), to_string(partners[i].shape())));
    }
  }
  return v;
}

}  // namespace

Product vjp(const TensorFunction& function, const Tensors& inputs, const Tensors& v,
            FunctionalOptions options) {
  const GradMode recording(true);
  const Tensors own = tracked(inputs, options.create_graph);
  const Tensors outputs = function(own);
  return {finished(outputs, options.create_graph),
          finished(gradients(outputs, own, vector_for(outputs, v), options), options.create_graph)};
}

Product jvp(const TensorFunction& function, const Tensors& inputs, const Tensors& v,
            FunctionalOptions options) {
  const GradMode recording(true);
  const Tensors own = tracked(inputs, options.create_graph);
  const Tensors direction = vector_for(own, v);
  const Tensors outputs = function(own);
  // A backward pass is linear in its gradients, so its own backward pass is the forward product.
  Tensors probes;
  for (const Tensor& output : outputs) {
    probes.push_back(zeros_like(output).requires_grad_());
  }
  const Tensors pulled = gradients(outputs, own, probes, {true, options.strict});
  return {finished(outputs, options.create_graph),
          finished(gradients(pulled, probes, direction, options), options.create_graph)};
}

std::vector<Tensors> jacobian(const TensorFunction& function, const Tensors& inputs,
                              FunctionalOptions options) {
  const GradMode recording(true);
  const Tensors own = tracked(inputs, options.create_graph);
  std::vector<Tensors> blocks;
  for (const Tensor& output : function(own)) {
    const Tensor flat = reshape(output, -1);
    std::vector<Tensors> rows(own.size());
    for (std::int64_t i = 0; i < flat.numel(); ++i) {
      const Tensor element = select(flat, 0, i);
      const Tensors row = gradients({element}, own, {ones_like(element)}, options);
      for (std::size_t j = 0; j < own.size(); ++j) {
        rows[j].push_back(row[j]);
      }
    }
    Tensors& block = blocks.emplace_back();
    for (std::size_t j = 0; j < own.size(); ++j) {
      Dims shape = output.shape();
      for (const std::int64_t size : own[j].shape()) {
        shape.push_back(size);
      }
      block.push_back(rows[j].empty() ? zeros(shape, {.dtype = own[j].dtype()})
                                      : reshape(stack(rows[j]), shape));
    }
  }
  return blocks;
}

std::vector<Tensors> hessian(const TensorFunction& function, const Tensors& inputs,
                             FunctionalOptions options) {
  const auto gradient = [&](const Tensors& own) {
    const Tensors outputs = function(own);
    if (outputs.size() != 1 || outputs[0].numel() != 1) {
      throw Error("hessian needs a function that returns one tensor of one element");
    }
    return gradients(outputs, own, {ones_like(outputs[0])}, {true, options.strict});
  };
  return jacobian(gradient, inputs, options);
}

}  // namespace hr::autograd
