#include <doctest/doctest.h>

#include <thread>

#include "base/error.h"
#include "tensor_engine/engine.h"

namespace {

using hr::DType;
using hr::Tensor;
using Tensors = std::vector<Tensor>;
namespace autograd = hr::autograd;

/// 1, 2, … as a leaf.
Tensor counted(std::int64_t count) {
  return hr::arange(1, count + 1, 1, {.dtype = DType::float64, .requires_grad = true});
}

std::vector<double> numbers_in(const Tensor& tensor) {
  const Tensor flat = hr::contiguous(hr::detach(tensor));
  return {flat.data<double>(), flat.data<double>() + flat.numel()};
}

struct Power : autograd::Function<Power> {
  static Tensor forward(Context& context, const Tensor& x, int exponent) {
    Tensor y = hr::pow(x, exponent);
    context.save_for_backward({x, y});
    context.saved_data["exponent"] = exponent;
    return y;
  }

  static Tensors backward(Context& context, const Tensors& gradients) {
    const Tensors saved = context.saved_tensors();
    const int exponent = std::any_cast<int>(context.saved_data.at("exponent"));
    return {gradients[0] * exponent * saved[1] / saved[0], {}};
  }
};

}  // namespace

TEST_CASE("the derivatives of a cube, to the third order") {
  const Tensor x = counted(3);
  Tensor y = x * x * x;
  for (const std::vector<double>& expected :
       {std::vector{3.0, 12.0, 27.0}, {6, 12, 18}, {6, 6, 6}}) {
    y = autograd::grad({hr::sum(y)}, {x}, {}, {.create_graph = true})[0];
    CHECK(numbers_in(y) == expected);
  }
  CHECK_FALSE(x.grad().defined());
}

TEST_CASE("a write through a view changes the history of the base and of its other views") {
  const Tensor x = counted(4);
  const Tensor base = x * 1;
  const Tensor tail = base.narrow(0, 1, 3);
  base.narrow(0, 0, 2) *= x[3];
  hr::sum(tail).backward();
  CHECK(numbers_in(x.grad()) == std::vector<double>{0, 4, 1, 3});
}

TEST_CASE("a view that was taken before its base had a history gets one") {
  const Tensor x = counted(2);
  const Tensor buffer = hr::zeros({2, 2}, {.dtype = DType::float64});
  const Tensor column = buffer.select(1, 1);
  buffer.index_put_({0}, x * x);
  hr::sum(column).backward();
  CHECK(numbers_in(x.grad()) == std::vector<double>{0, 4});
}

TEST_CASE("writes that autograd cannot follow are refused") {
  const Tensor x = counted(4);
  CHECK_THROWS_AS(x += 1, hr::Error);
  CHECK_THROWS_AS(x[0] += 1, hr::Error);
  CHECK_THROWS_AS(hr::unbind(hr::view(x * 1, {2, 2}))[0].select(0, 0) += 1, hr::Error);
  const Tensor y = hr::exp(x);
  y += 1;
  CHECK_THROWS_WITH_AS(hr::sum(y).backward(), doctest::Contains("inplace"), hr::Error);
  const hr::NoGradGuard unrecorded;
  CHECK(numbers_in(x += 1) == std::vector<double>{2, 3, 4, 5});
}

TEST_CASE("a custom function has derivatives of every order, and frees its graph") {
  const Tensor x = counted(3);
  const auto cube = [](const Tensors& inputs) { return Tensors{Power::apply(inputs[0], 3)}; };
  autograd::gradcheck(cube, {x});
  autograd::gradgradcheck(cube, {x});
  CHECK(numbers_in(autograd::jacobian(cube, {x})[0][0]) ==
        std::vector<double>{3, 0, 0, 0, 12, 0, 0, 0, 27});
  const std::weak_ptr<autograd::Node> node = autograd::grad_fn(Power::apply(x, 2));
  CHECK(node.expired());
}

TEST_CASE("a deep graph is run and freed without recursion") {
  const Tensor x = counted(1);
  std::thread([&] {
    Tensor y = x;
    for (int i = 0; i < 100'000; ++i) {
      y = i % 2 == 0 ? y + x : hr::view(y, 1);
    }
    y.backward({}, true);
  }).join();
  CHECK(numbers_in(x.grad()) == std::vector<double>{50'001});
}

TEST_CASE("threads add to one leaf, through one graph and through their own") {
  const Tensor x = counted(2);
  const Tensor shared = x * x;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int round = 0; round < 200; ++round) {
        hr::sum(shared + x[1]).backward({}, true);
      }
    });
  }
  threads.clear();
  CHECK(numbers_in(x.grad()) == std::vector<double>{800 * 2, 800 * 6});
}

TEST_CASE("a hook replaces a gradient until it is removed") {
  const Tensor x = counted(1);
  const autograd::HookHandle handle =
      autograd::register_hook(x, [](const Tensor& gradient) { return gradient * 10; });
  (x * 2).backward();
  handle.remove();
  (x * 3).backward();
  CHECK(numbers_in(x.grad()) == std::vector<double>{23});
}
