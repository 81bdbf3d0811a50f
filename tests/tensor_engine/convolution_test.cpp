// The float32 kernels of convolutions and pooling against the plain float64 ones, at sizes around
// their vectors, tiles and pieces. Whole numbers make both exact.
#include <doctest/doctest.h>

#include <functional>
#include <vector>

#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/api/pooling_operators.h"
#include "tensor_engine/autograd/backward.h"

namespace hr {
namespace {

namespace functional = nn::functional;
using Tensors = std::vector<Tensor>;
using Layer = std::function<Tensor(const Tensors&)>;

Tensor whole_numbers(const Dims& shape, DType dtype) {
  return to(round_(randn(shape, Generator(shape[0]))), dtype);
}

Tensors with_gradients(const Layer& layer, const std::vector<Dims>& shapes, DType dtype,
                       MemoryFormat format) {
  Tensors leaves;
  for (const Dims& shape : shapes) {
    const Tensor values = whole_numbers(shape, dtype);
    leaves.push_back((shape.size() == 4 ? contiguous(values, format) : values).requires_grad_());
  }
  const Tensor result = layer(leaves);
  Tensors all = autograd::grad({result}, leaves, {whole_numbers(result.shape(), dtype)});
  all.push_back(result);
  return all;
}

void check_exact(const Layer& layer, const std::vector<Dims>& shapes) {
  const Tensors wanted = with_gradients(layer, shapes, DType::float64, MemoryFormat::contiguous);
  for (const MemoryFormat format : {MemoryFormat::contiguous, MemoryFormat::channels_last}) {
    const Tensors got = with_gradients(layer, shapes, DType::float32, format);
    for (std::size_t i = 0; i < got.size(); ++i) {
      CAPTURE(i);
      CHECK(equal(to(got[i], DType::float64), wanted[i]));
    }
  }
}

TEST_CASE("a float32 convolution and its gradients equal those in float64") {
  const auto check = [](const Dims& image, const Dims& weight, std::int64_t stride) {
    CAPTURE(to_string(weight));
    check_exact(
        [&](const Tensors& t) { return functional::conv2d(t[0], t[1], t[2], {stride}, {1, 2}); },
        {image, weight, {weight[0]}});
  };
  check({3, 1, 9, 11}, {32, 1, 3, 3}, 1);
  check({1, 3, 70, 41}, {20, 3, 5, 5}, 2);
  check({7, 17, 8, 7}, {70, 17, 3, 3}, 1);
  check({3, 32, 29, 27}, {48, 32, 3, 3}, 1);
  check({7, 144, 9, 7}, {80, 144, 3, 3}, 1);
}

TEST_CASE("a float32 pooling and its gradient equal those in float64") {
  for (const Dims& image : {Dims{2, 37, 9, 12}, Dims{9, 16, 21, 20}}) {
    check_exact([](const Tensors& t) { return functional::max_pool2d(t[0], {3}, Dims{2}, {1}); },
                {image});
    check_exact([](const Tensors& t) { return functional::avg_pool2d(t[0], {4}, Dims{3}, {2}); },
                {image});
  }
}

}  // namespace
}  // namespace hr
