// The fused kernels of the normalisations and losses against central differences, and their
// float32 paths against plain operators, at sizes around their vectors and blocks.
#include <doctest/doctest.h>

#include <stdexcept>
#include <vector>

#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/losses_operators.h"
#include "tensor_engine/api/norms_operators.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/autograd/functional.h"

namespace hr {
namespace {

namespace functional = nn::functional;
using Int = std::int64_t;
using Tensors = std::vector<Tensor>;

Tensor drawn(const Dims& shape, DType dtype = DType::float32) {
  return randn(shape, Generator(element_count(shape)), {.dtype = dtype, .requires_grad = true});
}

Tensor standardized(const Tensor& x, const Dims& dims) {
  return (x - mean(x, dims, true)) / sqrt(var(x, dims, false, true) + 1e-5);
}

void check_agree(const Tensor& fused, const Tensor& plain, const Tensors& leaves) {
  CHECK(allclose(fused, plain, 1e-4, 1e-4));
  const Tensor seed = randn(fused.shape(), Generator(1));
  const Tensors got = autograd::grad({fused}, leaves, {seed}, {.retain_graph = true});
  const Tensors wanted = autograd::grad({plain}, leaves, {seed}, {.retain_graph = true});
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    CHECK(allclose(got[i], wanted[i], 1e-3, 1e-3));
  }
}

TEST_CASE("batch and group norm standardise their sets in either layout") {
  for (const Dims& shape : {Dims{3, 2, 1, 5}, {131, 18, 3, 5}, {2, 34, 33, 31}, {1, 6, 7, 7}}) {
    const Tensor x = drawn(shape);
    const Tensor weight = drawn({shape[1]});
    const Tensor factors = reshape(weight, {-1, 1, 1});
    const Tensor by_groups = reshape(standardized(reshape(x, {shape[0], 2, -1}), {2}), shape);
    for (const MemoryFormat format : {MemoryFormat::contiguous, MemoryFormat::channels_last}) {
      const Tensor input = contiguous(x, format);
      check_agree(functional::batch_norm(input, {}, {}, weight, {}, true),
                  standardized(x, {0, 2, 3}) * factors, {x, weight});
      check_agree(
          functional::batch_norm(input, ones({shape[1]}), full({shape[1]}, 4.0), weight, weight),
          (x + 1) / 2 * factors, {x, weight});
      check_agree(functional::group_norm(input, 2, {}, weight), by_groups + factors, {x, weight});
    }
  }
}

TEST_CASE("layer norm, RMS norm and cross entropy work row by row") {
  for (const Dims& shape : {Dims{1, 3}, {5, 16}, {1030, 47}, {35, 1025}}) {
    const Tensor x = drawn(shape);
    const Tensor weight = drawn({shape[1]});
    check_agree(functional::layer_norm(x, shape[1], weight, weight),
                (standardized(x, {1}) + 1) * weight, {x, weight});
    check_agree(functional::rms_norm(x, shape[1], weight, 0.5),
                x / sqrt(mean(x * x, 1, true) + 0.5) * weight, {x, weight});
    const Tensor target = arange(shape[0]) % shape[1];
    const Tensor picked = squeeze(gather(log_softmax(x, 1), 1, unsqueeze(target, 1)), 1);
    check_agree(functional::cross_entropy(x, target, {}, 2, "none"), -picked * (target != 2), {x});
  }
}

TEST_CASE("the first and second gradients of the norms and cross entropy are their slopes") {
  const Tensors inputs{drawn({2, 4, 4}, DType::float64), drawn({4}, DType::float64)};
  const auto all = [](const Tensors& in) {
    return Tensors{functional::batch_norm(in[0], {}, {}, in[1], in[1], true),
                   functional::group_norm(in[0], 2, in[1], in[1]),
                   functional::layer_norm(in[0], 4, in[1], in[1]),
                   functional::rms_norm(in[0], 4, in[1]),
                   functional::cross_entropy(select(in[0], 0, 0), arange(4), {}, 1)};
  };
  CHECK_NOTHROW(autograd::gradcheck(all, inputs));
  CHECK_NOTHROW(autograd::gradgradcheck(all, inputs));
}

TEST_CASE("the gradient of ctc_loss is its slope behind a log_softmax") {
  const auto loss = [](const Tensors& in) {
    // Three samples of 0, 1 and 2 labels.
    return Tensors{functional::ctc_loss(log_softmax(in[0], 2), full({3}, Int{1}), arange(3) * 2,
                                        arange(3), 0, "none")};
  };
  CHECK_NOTHROW(autograd::gradcheck(loss, {drawn({5, 3, 3}, DType::float64)}));
}

TEST_CASE("a class that does not exist is out of range") {
  CHECK_THROWS_AS(functional::cross_entropy(zeros({4, 3}), arange(4)), std::out_of_range);
}

}  // namespace
}  // namespace hr
