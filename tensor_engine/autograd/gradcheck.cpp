/// Gradients against finite differences. A complex number counts as two real ones.
#include <fmt/core.h>

#include <stdexcept>

#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/autograd/functional.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::autograd {
namespace {

using Tensors = std::vector<Tensor>;

Tensor as_real(const Tensor& tensor) {
  return is_complex(tensor.dtype()) ? view_as_real(tensor) : tensor;
}

/// The real numbers of all the outputs that are not integers, in one new row on the CPU.
Tensor joined(const Tensors& outputs) {
  Tensors parts{zeros(0, {.dtype = DType::float64})};
  for (const Tensor& output : outputs) {
    if (output.defined() && !is_integral(output.dtype())) {
      parts.push_back(to(reshape(as_real(output), -1), Device::cpu(), DType::float64));
    }
  }
  return cat(parts);
}

/// Row i is the derivative of all outputs by element i of `input`.
Tensor differences(const TensorFunction& function, const Tensors& inputs, const Tensor& input,
                   std::int64_t outputs, double eps) {
  const Tensor values = as_real(detached(input));
  const Tensor rows = zeros({values.numel(), outputs}, {.dtype = DType::float64});
  for (std::int64_t i = 0; i < values.numel(); ++i) {
    const Tensor place = full({}, i, {DType::int64, values.device()});
    const Tensor original = take(values, place);
    const auto outputs_at = [&](double step) {
      put_(values, place, original + step);
      try {
        Tensor result = detached(joined(function(inputs)));
        put_(values, place, original);
        return result;
      } catch (...) {
        put_(values, place, original);
        throw;
      }
    };
    copy_(select(rows, 0, i), (outputs_at(eps) - outputs_at(-eps)) / (2 * eps));
  }
  return rows;
}

/// The same rows for each of `wanted`, by backward passes.
Tensors analytic(const Tensor& outputs, const Tensors& wanted) {
  Tensors rows;
  for (const Tensor& input : wanted) {
    rows.push_back(zeros({as_real(input).numel(), outputs.numel()}, {.dtype = DType::float64}));
  }
  for (std::int64_t i = 0; i < outputs.numel() && outputs.requires_grad(); ++i) {
    const Tensors found = grad({select(outputs, 0, i)}, wanted, {}, {true, false, true});
    for (std::size_t j = 0; j < wanted.size(); ++j) {
      if (found[j].defined()) {
        copy_(select(rows[j], 1, i), reshape(as_real(detached(found[j])), -1));
      }
    }
  }
  return rows;
}

Tensors requiring_grad(const Tensors& tensors) {
  Tensors found;
  for (const Tensor& tensor : tensors) {
    if (tensor.defined() && tensor.requires_grad()) {
      found.push_back(tensor);
    }
  }
  return found;
}

}  // namespace

void gradcheck(const TensorFunction& function, const Tensors& inputs, GradcheckOptions options) {
  const GradMode recording(true);
  const Tensors wanted = requiring_grad(inputs);
  if (wanted.empty()) {
    throw std::invalid_argument("gradcheck needs an input that requires grad");
  }
  const Tensor outputs = joined(function(inputs));
  const Tensors computed = analytic(outputs, wanted);
  for (std::size_t j = 0; j < wanted.size(); ++j) {
    const Tensor measured = differences(function, inputs, wanted[j], outputs.numel(), options.eps);
    const Tensor wrong = nonzero(~isclose(computed[j], measured, options.rtol, options.atol));
    if (wrong.size(0) > 0) {
      const std::int64_t row = wrong.select(0, 0).select(0, 0).item().to_int();
      const std::int64_t column = wrong.select(0, 0).select(0, 1).item().to_int();
      const auto at = [&](const Tensor& rows) {
        return rows.select(0, row).select(0, column).item().to_double();
      };
      throw GradcheckError(fmt::format(
          "Jacobian mismatch: the derivative of output element {} by element {} of "
          "differentiable input {} is {} by backward, but {} by finite differences{}",
          column, row, j, at(computed[j]), at(measured),
          real_dtype(wanted[j].dtype()) == DType::float64 ? "" : ", which need float64"));
    }
  }
}

void gradgradcheck(const TensorFunction& function, const Tensors& inputs, Tensors grad_outputs,
                   GradcheckOptions options) {
  const GradMode recording(true);
  if (grad_outputs.empty()) {
    const Generator generator(0);
    for (const Tensor& output : requiring_grad(function(inputs))) {
      const Tensor gradient = allocate(output.shape(), output.dtype(), output.device());
      uniform_(as_real(gradient), -1, 1, generator);
      grad_outputs.push_back(gradient.requires_grad_());
    }
  }
  const auto gradients = [&](const Tensors& /*inputs and grad_outputs*/) {
    Tensors found = grad(requiring_grad(function(inputs)), requiring_grad(inputs), grad_outputs,
                         {true, true, true});
    std::erase_if(found, [](const Tensor& tensor) { return !tensor.defined(); });
    return found;
  };
  Tensors all = inputs;
  all.insert(all.end(), grad_outputs.begin(), grad_outputs.end());
  gradcheck(gradients, all, options);
}

}  // namespace hr::autograd
