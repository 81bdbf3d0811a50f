/// PyTorch's optimisers, with its defaults:
///
///   hr::optim::AdamW optimizer(parameters, {.lr = 3e-4, .weight_decay = 0.1});
///   optimizer.zero_grad();
///   loss.backward();
///   optimizer.step();
#pragma once

#include <array>
#include <vector>

#include "tensor_engine/optim/optimizer.h"

namespace hr::optim {

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
  bool maximize = false;
};

/// It takes sparse gradients too.
class SGD : public Optimizer {
 public:
  explicit SGD(std::vector<Tensor> params, const SGDOptions& options = {});

 protected:
  void update(ParamGroup& group) override;
};

struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;
  bool maximize = false;
  bool decoupled_weight_decay = false;
};

/// Steps by the running mean of the gradient over the root of that of its square.
class Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Tensor> params, const AdamOptions& options = {});

 protected:
  void update(ParamGroup& group) override;
};

struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;
  bool maximize = false;
};

/// Adam whose weight decay shrinks the parameters themselves, and is not added to the gradient.
class AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Tensor> params, const AdamWOptions& options = {});
};

struct RMSpropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  bool centered = false;
  bool maximize = false;
};

/// Divides the gradient by the root of the running mean of its square.
class RMSprop : public Optimizer {
 public:
  explicit RMSprop(std::vector<Tensor> params, const RMSpropOptions& options = {});

 protected:
  void update(ParamGroup& group) override;
};

struct SparseAdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  bool maximize = false;
};

/// Adam for sparse gradients, which touches only the elements that a gradient has.
class SparseAdam : public Optimizer {
 public:
  explicit SparseAdam(std::vector<Tensor> params, const SparseAdamOptions& options = {});

 protected:
  void update(ParamGroup& group) override;
};

}  // namespace hr::optim
