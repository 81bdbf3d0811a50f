/// Sparse tensors and recomputation, through the C++ interface.
#include <doctest/doctest.h>

#include "base/error.h"
#include "tensor_engine/engine.h"

namespace hr {
namespace {

TEST_CASE("a sparse product and its gradients equal the dense ones") {
  manual_seed(1);
  const TensorOptions tracked{.dtype = DType::float64, .requires_grad = true};
  const Tensor places = randint(5, {2, 9});
  const Tensor stored = randn({9}, {}, tracked);
  const Tensor dense = randn({5, 3}, {}, tracked);
  const Tensor x = sparse_coo_tensor(places, stored, {5, 5});
  const Tensor whole =
      index_put(zeros({5, 5}, {.dtype = DType::float64}), unbind(places), stored, true);

  const Tensor found = sum(square(mm(x + t(x) * 2, dense)));
  const Tensor wanted = sum(square(mm(whole + t(whole) * 2, dense)));
  CHECK(allclose(found, wanted));
  const std::vector<Tensor> ours = autograd::grad({found}, {stored, dense});
  const std::vector<Tensor> theirs = autograd::grad({wanted}, {stored, dense});
  CHECK(allclose(ours[0], theirs[0]));
  CHECK(allclose(ours[1], theirs[1]));
}

TEST_CASE("a sparse tensor gives no memory to code for dense ones") {
  const Tensor x = to_sparse(eye(3));
  CHECK_THROWS_AS(x.data<float>(), TypeError);
  CHECK_THROWS_AS(x.select(0, 1), Error);
  CHECK_THROWS_AS(x.index_put_({0, 0}, 1), TypeError);
  CHECK(equal(to_dense(x.clone()), eye(3)));
}

TEST_CASE("checkpointed steps run twice, with the same draws and gradients") {
  int runs = 0;
  const std::vector<std::function<Tensor(const Tensor&)>> steps(6, [&](const Tensor& x) {
    ++runs;
    return sin(x * rand_like(x));
  });
  const auto gradient = [&](int segments) {
    manual_seed(2);
    const Tensor x = randn({7}, {}, {.requires_grad = true});
    sum(autograd::checkpoint_sequential(steps, segments, x)).backward();
    return cat({x.grad(), rand({1})});
  };
  const Tensor wanted = gradient(1);
  CHECK(runs == 6);
  CHECK(equal(gradient(3), wanted));
  CHECK(runs == 6 + 6 + 4);
}

}  // namespace
}  // namespace hr
