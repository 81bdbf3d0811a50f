/// Linear and bilinear layers.
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/products/multiply.h"

namespace hr::ops {
namespace {

Dims leading(const Tensor& tensor) {
  return tensor.shape().without(tensor.shape().size() - 1);
}

Tensor as_matrix(const Tensor& tensor) {
  return tensor.dim() == 2 ? tensor
                           : reshape(tensor, {element_count(leading(tensor)), tensor.size(-1)});
}

Tensor conjugated(const Tensor& tensor) {
  return is_complex(tensor.dtype()) ? conj(tensor) : tensor;
}

void check_dtype(std::string_view name, const Tensor& weight, const Tensor& other) {
  require(!other.defined() || other.dtype() == weight.dtype(),
          "{} needs tensors of one dtype, but the weight is {} and another is {}", name,
          name_of(weight.dtype()), name_of((other.defined() ? other : weight).dtype()));
}

Tensor affine(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  const DType work = device::operand_dtype(input.dtype());
  Dims shape = leading(input);
  shape.push_back(weight.size(0));
  const Tensor result = allocate(shape, work);
  if (bias.defined()) {
    device::copy(result, bias);
  }
  device::gemm(as_matrix(result), as_matrix(device::converted(input, work)),
               device::converted(weight, work).permute({1, 0}), 1, bias.defined() ? 1 : 0);
  return device::converted(result, input.dtype());
}

Tensor with_bias(std::string_view name, const Tensor& product, const Tensor& bias) {
  if (!bias.defined()) {
    return product;
  }
  if (broadcast_shapes(product.shape(), bias.shape()) != product.shape()) {
    throw Error(fmt::format("{}: a bias of shape {} cannot be added to a result of shape {}", name,
                            to_string(bias.shape()), to_string(product.shape())));
  }
  return product + bias;
}

Tensor checked_linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  if (input.dim() == 0 || weight.dim() == 0 || weight.dim() > 2 ||
      input.size(-1) != weight.size(-1)) {
    throw Error(fmt::format("linear: an input of shape {} does not fit a weight of shape {}",
                            to_string(input.shape()), to_string(weight.shape())));
  }
  check_dtype("linear", weight, input);
  check_dtype("linear", weight, bias);
  cpu::require_dtype("linear", input.dtype(), cpu::kIntegers | cpu::kInexact);
  if (weight.dim() == 1) {
    return with_bias("linear", matmul(input, weight), bias);
  }
  // Rows that no matrix can describe are copied once here, and not again for the gradient.
  const Tensor rows = input.dim() > 2 && !input.is_contiguous() ? contiguous(input) : input;
  if (bias.defined() && bias.shape() != Dims{weight.size(0)}) {
    return with_bias("linear", _linear(rows, weight), bias);
  }
  return _linear(rows, weight, bias);
}

Tensor checked_bilinear(const Tensor& first, const Tensor& second, const Tensor& weight,
                        const Tensor& bias) {
  if (first.dim() == 0 || second.dim() == 0 || weight.dim() != 3 ||
      leading(first) != leading(second) || first.size(-1) != weight.size(1) ||
      second.size(-1) != weight.size(2)) {
    throw Error(fmt::format("bilinear: inputs of shapes {} and {} do not fit a weight of shape {}",
                            to_string(first.shape()), to_string(second.shape()),
                            to_string(weight.shape())));
  }
  for (const Tensor* other : {&first, &second, &bias}) {
    check_dtype("bilinear", weight, *other);
  }
  const Tensor matrices = unflatten(checked_linear(second, flatten(weight, 0, 1), {}), -1,
                                    {weight.size(0), weight.size(1)});
  return with_bias("bilinear", squeeze(matmul(matrices, unsqueeze(first, -1)), -1), bias);
}

const Definitions kDefinitions([] {
  // The gradients share no work. Apart, a frozen weight does not keep the input alive.
  define("_linear(Tensor input, Tensor weight, Tensor? bias=None)",
         "`linear` for a matrix of weights and a vector of biases that fit.")
      .kernel(affine)
      .anywhere()
      .derivative("input: weight",
                  [](const Tensor& grad, const Tensor& weight) {
                    return _linear(grad, t(conjugated(weight)));
                  })
      .derivative("weight: input",
                  [](const Tensor& grad, const Tensor& input) {
                    return mm(t(as_matrix(grad)), conjugated(as_matrix(input)));
                  })
      .derivative("bias", [](const Tensor& grad) { return sum(as_matrix(grad), 0); });

  define("nn.linear(Tensor input, Tensor weight, Tensor? bias=None)", "`input @ weight.T + bias`.")
      .composite(checked_linear)
      .autocast(Precision::low);

  define("nn.bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None)",
         "`input1 @ weight[k] @ input2 + bias[k]` for each output k.")
      .composite(checked_bilinear)
      .autocast(Precision::low);
});

}  // namespace
}  // namespace hr::ops
