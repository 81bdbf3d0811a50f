// The layers' fused kernels against plain operators, forward and backward, at sizes around their
// tiles and vectors.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/cpu/parallel.h"

namespace hr {
namespace {

namespace functional = nn::functional;
using Int = std::int64_t;
using Tensors = std::vector<Tensor>;

Tensor leaf(const Dims& shape, DType dtype = DType::float32) {
  return randn(shape, {}, {.dtype = dtype, .requires_grad = true});
}

Tensors with_gradients(const Tensor& result, const Tensors& leaves) {
  const Tensor seed = randn(result.shape(), Generator(1), {.dtype = result.dtype()});
  Tensors all = autograd::grad({result}, leaves, {seed}, {.retain_graph = true});
  all.push_back(result);
  return all;
}

void check_close(const Tensor& fused, const Tensor& plain, const Tensors& leaves) {
  const Tensors got = with_gradients(fused, leaves);
  const Tensors wanted = with_gradients(plain, leaves);
  for (std::size_t i = 0; i < got.size(); ++i) {
    CAPTURE(i);
    CHECK(allclose(got[i], wanted[i], 2e-4, 2e-4));
  }
}

TEST_CASE("a linear layer is a product and a sum") {
  for (const Int rows : {1, 5, 67, 300}) {
    for (const auto& [in, out] : {std::pair{1, 1}, {33, 10}, {300, 47}, {17, 530}}) {
      const Tensor x = leaf({rows, in});
      const Tensor weight = leaf({out, in});
      const Tensor bias = leaf({out});
      check_close(functional::linear(x, weight, bias), sum(unsqueeze(x, 1) * weight, 2) + bias,
                  {x, weight, bias});
    }
  }
}

TEST_CASE("activations follow their formulas on strided tensors") {
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tensor whole = leaf({37, 2001}, dtype);
    const Tensor x = t(slice(whole * 3, 1, 1, {}, 2));
    const Tensor soft = log1p(exp(x));
    for (const auto& [fused, plain] : std::vector<std::pair<Tensor, Tensor>>{
             {functional::gelu(x), x * ndtr(x)},
             {functional::silu(x), x * sigmoid(x)},
             {functional::mish(x), x * tanh(soft)},
             {functional::softplus(x), soft},
             {functional::elu(clone(x), 2, true), where(x > 0, x, expm1(x) * 2)},
             {functional::hardswish(x), x * clamp(x + 3, 0, 6) / 6},
             {functional::softmax(x, 1), exp(x - logsumexp(x, 1, true))},
             {functional::log_softmax(t(x), 1), t(x - logsumexp(x, 0, true))}}) {
      check_close(fused, plain, {whole});
    }
  }
}

TEST_CASE("dropout's gradient keeps the elements that its result kept") {
  for (const Int size : {1, 31, 1025, 40001}) {
    const Tensor x = leaf({3, size});
    const Tensor y = functional::dropout(t(x), 0.2);
    check_close(y, t(x) * (y != 0) / 0.8, {x});
  }
}

TEST_CASE("attention in tiles is attention") {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  for (const auto& [queries, keys] : {std::pair{1, 1}, {1, 130}, {33, 7}, {67, 129}, {259, 261}}) {
    const Tensors leaves{leaf({2, queries, 4, 5}), leaf({2, 2, 5, keys}), leaf({1, 2, keys, 19})};
    const Tensor q = transpose(leaves[0], 1, 2);
    const Tensor k = transpose(leaves[1], 2, 3);
    const Tensor scores = matmul(q, repeat_interleave(leaves[1], 2, 1)) / std::sqrt(5.0);
    const Tensor earlier = tril(ones({queries, keys}, {.dtype = DType::boolean}));
    const Tensor bias = randn({4, 1, keys});
    const auto check = [&](const Tensor& mask, bool causal, const Tensor& masked) {
      check_close(
          functional::scaled_dot_product_attention(q, k, leaves[2], mask, 0, causal, {}, true),
          matmul(softmax(masked, -1), repeat_interleave(leaves[2], 2, 1)), leaves);
    };
    check({}, true, where(earlier, scores, kNever));
    check(earlier, false, where(earlier, scores, kNever));
    check(bias, false, scores + bias);
  }
}

TEST_CASE("the fused gates give the gradients of plain operators") {
  for (const auto& [mode, gates] : {std::pair{"LSTM", 4}, {"GRU", 3}}) {
    const Tensors leaves{leaf({3, 301, 2}), leaf({gates * 19, 2}), leaf({gates * 19, 19})};
    const Tensor total =
        mean(_recurrent(mode, leaves[0], {}, {leaves[1], leaves[2]}, 1, false, false)[0]);
    const Tensors plain = autograd::grad({total}, leaves, {}, {.create_graph = true});
    const Tensors fused = autograd::grad({total}, leaves);
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      CHECK(allclose(fused[i], plain[i], 1e-3, 1e-6));
    }
  }
}

TEST_CASE("the threads change no bit of a layer's result or gradients") {
  const Tensors leaves{leaf({3, 150, 64}), leaf({192, 64}), leaf({192})};
  const auto with_threads = [&](int threads) {
    const int before = get_num_threads();
    set_num_threads(threads);
    manual_seed(5);
    const Tensors parts = chunk(functional::linear(leaves[0], leaves[1], leaves[2]) / 8, 3, -1);
    const Tensor mixed =
        functional::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0.1, true);
    Tensors all = with_gradients(functional::dropout(functional::gelu(mixed)), leaves);
    set_num_threads(before);
    return all;
  };
  const Tensors one = with_threads(1);
  const Tensors three = with_threads(3);
  for (std::size_t i = 0; i < one.size(); ++i) {
    CHECK(equal(one[i], three[i]));
  }
}

}  // namespace
}  // namespace hr
