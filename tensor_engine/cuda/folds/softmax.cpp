#include "tensor_engine/cuda/folds/softmax.h"

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/softmax.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

constexpr const char* kHeader = "tensor_engine/cuda/kernels/softmax.h";

Tensor along_lines(Kernels& kernels, std::string_view name, const Tensor& input, const Tensor& grad,
                   Int dim, bool logarithm) {
  Tensor result = allocate(input.shape(), input.dtype());
  if (result.numel() > 0) {
    const cpu::Lines lines(input.shape(), dim);
    launch_lines(kernels, name, LinePlan(lines, lines.length, {&input, &grad}),
                 gpu::SoftmaxArguments{{lines.count(), lines.length, lines.inner},
                                       result.raw_data(),
                                       input.raw_data(),
                                       address_of(grad),
                                       logarithm});
  }
  return result;
}

void along_logits(Kernels& kernels, std::string_view name, const Tensor& logits,
                  const Tensor& classes, const Tensor& terms, const Tensor& factors,
                  const Tensor& out) {
  const cpu::Lines lines(logits.shape(), 1);
  launch_lines(kernels, name, LinePlan(lines, lines.length, {&logits}),
               gpu::LogitsArguments{{lines.count(), lines.length, 1},
                                    logits.raw_data(),
                                    classes.data<Int>(),
                                    terms.raw_data(),
                                    address_of(factors),
                                    address_of(out)});
}

}  // namespace

Tensor softmax(const Tensor& input, Int dim, bool logarithm) {
  static Kernels kernels(kHeader);
  return along_lines(kernels, "softmax", input, {}, dim, logarithm);
}

Tensor softmax_backward(const Tensor& grad, const Tensor& output, Int dim, bool logarithm) {
  static Kernels kernels(kHeader);
  return along_lines(kernels, "softmax_backward", output, grad, dim, logarithm);
}

Tensor softmax_terms(const Tensor& logits, const Tensor& classes) {
  static Kernels kernels(kHeader);
  Tensor terms = allocate({logits.size(0), 2}, logits.dtype());
  along_logits(kernels, "softmax_terms", logits, classes, terms, {}, {});
  return terms;
}

Tensor cross_entropy_backward(const Tensor& logits, const Tensor& classes, const Tensor& terms,
                              const Tensor& factors) {
  static Kernels kernels(kHeader);
  Tensor result = allocate(logits.shape(), logits.dtype());
  along_logits(kernels, "cross_entropy_backward", logits, classes, terms, factors, result);
  return result;
}

}  // namespace hr::cuda
