/// Optimisers, schedulers, clipping, autocast and checkpoints, through the C++ interface.
#include <doctest/doctest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <numbers>

#include "base/error.h"
#include "tensor_engine/engine.h"
#include "tensor_engine/optim/autocast.h"
#include "tensor_engine/optim/clip.h"
#include "tensor_engine/optim/grad_scaler.h"
#include "tensor_engine/optim/lr_scheduler.h"
#include "tensor_engine/optim/optimizers.h"
#include "tensor_engine/saving/saving.h"

namespace hr {
namespace {

using doctest::Approx;
using doctest::Contains;

Tensor number(double value) {
  return full({1}, value, {.dtype = DType::float64, .requires_grad = true});
}

/// Where three steps down x^2 lead from 1.
template <class Optimizer, class Options>
double descend(const Options& options, bool sparse = false) {
  const Tensor x = number(1);
  Optimizer optimizer({x}, options);
  for (int i = 0; i < 3; ++i) {
    x.set_grad(sparse ? to_sparse(detach(x) * 2) : detach(x) * 2);
    optimizer.step();
  }
  return x.item().to_double();
}

TEST_CASE("each optimiser's options reach its step") {
  using namespace optim;
  // The numbers are PyTorch's.
  const auto near = [](double wanted) { return Approx(wanted).epsilon(1e-12); };
  CHECK(descend<SGD>(SGDOptions{.lr = 0.1, .momentum = 0.9, .dampening = 0.2}) == near(0.13608));
  CHECK(descend<SGD>(SGDOptions{0.1, 0.5, 0, 0.3, true, true}) == near(2.104581375));
  CHECK(descend<Adam>(AdamOptions{0.3, {0.8, 0.2}, 0.01, 0.1, true}) == near(0.20675257126249));
  CHECK(descend<AdamW>(AdamWOptions{.lr = 0.1, .maximize = true}) == near(1.2971920143211));
  CHECK(descend<RMSprop>(RMSpropOptions{0.1, 0.8, 0.01, 0.2, 0.5, true}) == near(0.18435549539717));
  CHECK(descend<SparseAdam>(SparseAdamOptions{0.1, {0.8, 0.7}, 0.01}, true) ==
        near(0.70156941700793));
}

TEST_CASE("a scaler unscales each group once, and skips a step that overflowed") {
  const Tensor x = number(1);
  const Tensor y = number(1);
  optim::SGD optimizer({x}, {.lr = 0.25});
  optimizer.add_param_group({y}, {{"lr", 0.5}});
  amp::GradScaler scaler({.scale = 8});
  scaler.scale(sum(x + y)).backward();
  CHECK(y.grad().item().to_double() == 8);
  scaler.unscale_(optimizer);
  CHECK(y.grad().item().to_double() == 1);
  CHECK(scaler.step(optimizer));
  CHECK_THROWS_WITH_AS(scaler.step(optimizer), Contains("step() has been called"), Error);
  scaler.update();

  scaler.scale(sum(x + y * number(INFINITY))).backward();
  CHECK_FALSE(scaler.step(optimizer));
  scaler.update();
  CHECK(scaler.scaling().scale == 4);
  CHECK(x.item().to_double() == 0.75);
  CHECK(y.item().to_double() == 0.5);
}

TEST_CASE("a group has its own options, and a closure runs with gradients") {
  const Tensor x = number(1);
  const Tensor y = number(1);
  optim::SGD optimizer({x}, {.lr = 0.25});
  optimizer.add_param_group({y}, {{"lr", 0.5}});
  const NoGradGuard unrecorded;
  const Tensor loss = optimizer.step([&] {
    Tensor total = sum(x + y);
    total.backward();
    return total;
  });
  CHECK(loss.item().to_double() == 2);
  CHECK(x.item().to_double() == 0.75);
  CHECK(y.item().to_double() == 0.5);
  optimizer.zero_grad(false);
  CHECK(x.grad().item().to_double() == 0);
  optimizer.zero_grad();
  CHECK_FALSE(x.grad().defined());

  CHECK_THROWS_WITH(optimizer.add_param_group({x}), Contains("twice"));
  CHECK_THROWS_WITH(optimizer.add_param_group({number(1)}, {{"rate", 1}}), Contains("'rate'"));
  CHECK_THROWS_AS(optim::Adam({x}, {.betas = {0.9, 1}}), std::invalid_argument);
  CHECK_THROWS_WITH(optim::Adam({x}).load_state_dict(optimizer.state_dict()), Contains("groups"));
}

TEST_CASE("schedulers follow their formulas") {
  using namespace optim;
  const auto rate_after = [](int steps, const auto& make) {
    SGD optimizer({number(1)}, {.lr = 1});
    LRScheduler scheduler = make(optimizer);
    for (int i = 0; i < steps; ++i) {
      scheduler.step();
    }
    return Approx(optimizer.param_groups()[0]["lr"]).epsilon(1e-12);
  };
  CHECK(rate_after(7, [](SGD& o) { return StepLR(o, 3, 0.5); }) == 0.25);
  CHECK(rate_after(4, [](SGD& o) { return MultiStepLR(o, {1, 4, 5}); }) == 0.01);
  CHECK(rate_after(4, [](SGD& o) { return ConstantLR(o, 0.5); }) == 0.5);
  CHECK(rate_after(2, [](SGD& o) { return LinearLR(o, 0.5, 1, 4); }) == 0.75);
  CHECK(rate_after(2, [](SGD& o) { return PolynomialLR(o, 4, 3); }) == 0.125);
  CHECK(rate_after(2, [](SGD& o) { return CosineAnnealingLR(o, 6, 0.2); }) == 0.8);
  CHECK(rate_after(4, [](SGD& o) { return CosineAnnealingWarmRestarts(o, 2, 2); }) == 0.5);
  CHECK(rate_after(2, [](SGD& o) { return OneCycleLR(o, {3, 10}); }) == 3);
  CHECK(rate_after(3, [](SGD& o) { return LambdaLR(o, [](auto e) { return e + 1; }); }) == 4);
  const auto warming = [](SGD& o) {
    return SequentialLR(o, {LinearLR(o, 0.5, 1, 2), ExponentialLR(o, 0.5)}, {2});
  };
  CHECK(rate_after(0, warming) == 0.5);
  CHECK(rate_after(5, warming) == 0.125);

  SGD optimizer({number(1)}, {.lr = 1});
  ReduceLROnPlateau first(optimizer, {.factor = 0.5, .patience = 1});
  first.step(1);
  first.step(2);
  ReduceLROnPlateau second(optimizer, {.factor = 0.5, .patience = 1});
  second.load_state_dict(first.state_dict());
  CHECK(optimizer.param_groups()[0]["lr"] == 1);
  second.step(2);
  CHECK(optimizer.param_groups()[0]["lr"] == 0.5);
}

TEST_CASE("clipping scales all gradients by one factor") {
  const std::vector<Tensor> params{number(0), number(0), number(0)};
  sum(params[0] * 3 - params[1] * 4).backward();
  CHECK(nn::utils::clip_grad_norm_(params, 1).item().to_double() == 5);
  nn::utils::clip_grad_value_(params, 0.7);
  CHECK(params[0].grad().item().to_double() == Approx(0.6));
  CHECK(params[1].grad().item().to_double() == -0.7);
}

TEST_CASE("autocast lasts to the end of its scope") {
  const Tensor x = ones({2, 2});
  {
    const AutocastGuard mixed;
    CHECK(mm(x, x).dtype() == DType::bfloat16);
    CHECK_THROWS_AS(set_autocast_dtype(DType::float32), std::invalid_argument);
  }
  CHECK(mm(x, x).dtype() == DType::float32);
}

/// A path whose file is removed at the end.
struct Scratch {
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { ::unlink(path.c_str()); }

  std::string path =
      std::filesystem::temp_directory_path() / ("checkpoint-" + std::to_string(::getpid()));
};

TEST_CASE("a value comes back from its file") {
  const Scratch file;
  const Value value = Dict{{"tensors", list_of(t(randn({2, 3})), arange(4))},
                           {"others", tuple_of(Value(), true, -3, std::numbers::pi, HUGE_VAL, "é")},
                           {"bytes", Buffer::copy_of("\xff")}};
  save(value, file.path);
  CHECK(load(file.path) == value);
  CHECK_THROWS_WITH(to_named_tensors(value), Contains("'tensors' is a list"));
  CHECK_THROWS_WITH(save(NamedTensors{{"x", Tensor()}}, file.path), Contains("'x' is an undef"));
  CHECK_THROWS_WITH(save(Dict{{"x", 1}, {"x", 2}}, file.path), Contains("'x' twice"));
  CHECK(load(file.path) == value);
  std::filesystem::resize_file(file.path, std::filesystem::file_size(file.path) - 1);
  CHECK_THROWS_WITH_AS(load(file.path), Contains(file.path.c_str()), DataError);
}

struct Run {
  void train(int steps) {
    for (int i = 0; i < steps; ++i) {
      optimizer.zero_grad();
      sum(square(mm(randn({4, 3}), weight) - 1)).backward();
      optimizer.step();
      scheduler.step();
    }
  }

  Tensor weight = randn({3, 2}).requires_grad_();
  optim::AdamW optimizer{{weight}, {.lr = 0.1, .amsgrad = true}};
  optim::CosineAnnealingLR scheduler{optimizer, 12};
};

TEST_CASE("training goes on from a checkpoint bit for bit") {
  const Scratch file;
  const Generator& random = manual_seed(3);
  Run first;
  first.train(4);
  save(Dict{{"weight", first.weight},
            {"optimizer", to_value(first.optimizer.state_dict())},
            {"scheduler", to_value(first.scheduler.state_dict())},
            {"seed", random.initial_seed()},
            {"drawn", random.drawn()}},
       file.path);
  first.train(5);

  Run second;
  const Value saved = load(file.path);
  nn::utils::vector_to_parameters(flatten(saved["weight"].as_tensor()), {second.weight});
  second.optimizer.load_state_dict(to_named_tensors(saved["optimizer"]));
  second.scheduler.load_state_dict(to_named_tensors(saved["scheduler"]));
  random.set_state(saved["seed"].as_int(), saved["drawn"].as_int());
  second.train(5);
  CHECK(identical(second.weight, first.weight));
  CHECK(to_value(second.optimizer.state_dict()) == to_value(first.optimizer.state_dict()));
}

}  // namespace
}  // namespace hr
