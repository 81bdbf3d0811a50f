/// Schedules of the learning rate, with PyTorch's names and arguments:
///
///   hr::optim::CosineAnnealingLR scheduler(optimizer, /*t_max=*/1000);
///   optimizer.step();
///   scheduler.step();
///
/// A scheduler sets the first rates when it is made, and must not outlive its optimiser. To resume,
/// make both as before, and then load the state of each. Constructors throw std::invalid_argument.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tensor_engine/optim/optimizer.h"
#include "tensor_engine/optim/rates.h"

namespace hr::optim {

/// Also a schedule of one's own, given as a function.
class LRScheduler {
 public:
  /// Gives a group's next rate, and may change its other options.
  using Schedule = std::function<double(const Moment& at, ParamGroup& group)>;

  LRScheduler(Optimizer& optimizer, Schedule schedule);

  void step();
  std::int64_t last_epoch() const { return epoch_; }

  /// One for each group.
  std::vector<double> get_last_lr() const;

  /// The rates themselves are in the optimiser's state.
  NamedTensors state_dict() const;
  void load_state_dict(const NamedTensors& saved);

 private:
  friend class SequentialLR;

  void move_to(std::int64_t epoch, Moment::Move move);

  Optimizer* optimizer_;
  Schedule schedule_;
  std::int64_t epoch_ = 0;
};

// These add only a constructor, so each can be copied to an LRScheduler.

/// The first rate times `factor(epoch)`.
struct LambdaLR : LRScheduler {
  LambdaLR(Optimizer& optimizer, std::function<double(std::int64_t)> factor);
};

/// Multiplies the rate by `gamma` every `step_size` steps.
struct StepLR : LRScheduler {
  StepLR(Optimizer& optimizer, std::int64_t step_size, double gamma = 0.1);
};

/// Multiplies the rate by `gamma` at each milestone.
struct MultiStepLR : LRScheduler {
  MultiStepLR(Optimizer& optimizer, const std::vector<std::int64_t>& milestones,
              double gamma = 0.1);
};

/// The rate times `factor`, for the first `total_iters` steps.
struct ConstantLR : LRScheduler {
  explicit ConstantLR(Optimizer& optimizer, double factor = 1.0 / 3, std::int64_t total_iters = 5);
};

/// The rate times a factor that goes from one end to the other in `total_iters` steps.
struct LinearLR : LRScheduler {
  explicit LinearLR(Optimizer& optimizer, double start_factor = 1.0 / 3, double end_factor = 1,
                    std::int64_t total_iters = 5);
};

/// Multiplies the rate by `gamma` at each step.
struct ExponentialLR : LRScheduler {
  ExponentialLR(Optimizer& optimizer, double gamma);
};

/// Falls to zero in `total_iters` steps, as that power of the share that is left.
struct PolynomialLR : LRScheduler {
  explicit PolynomialLR(Optimizer& optimizer, std::int64_t total_iters = 5, double power = 1);
};

/// Falls to `eta_min` in `t_max` steps, along half a cosine.
struct CosineAnnealingLR : LRScheduler {
  CosineAnnealingLR(Optimizer& optimizer, std::int64_t t_max, double eta_min = 0);
};

/// The same again and again: first in `t_0` steps, and each time in `t_mult` times as many.
struct CosineAnnealingWarmRestarts : LRScheduler {
  CosineAnnealingWarmRestarts(Optimizer& optimizer, std::int64_t t_0, std::int64_t t_mult = 1,
                              double eta_min = 0);
};

struct OneCycleOptions {
  double max_lr = 0;
  std::int64_t total_steps = 0;
  double pct_start = 0.3;

  /// Along cosines, or else along lines.
  bool cosine = true;

  /// Whether "momentum", or "beta1", falls while the rate rises.
  bool cycle_momentum = true;
  double base_momentum = 0.85;
  double max_momentum = 0.95;
  double div_factor = 25;
  double final_div_factor = 1e4;
  bool three_phase = false;
};

/// Rises to `max_lr`, and then falls far below where it started.
struct OneCycleLR : LRScheduler {
  OneCycleLR(Optimizer& optimizer, const OneCycleOptions& options);
};

/// At each milestone the next scheduler takes over, from its own start:
///
///   SequentialLR(optimizer, {LinearLR(optimizer, 0.01, 1, 100), ExponentialLR(optimizer, 0.99)},
///                {100});
class SequentialLR : public LRScheduler {
 public:
  SequentialLR(Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
               const std::vector<std::int64_t>& milestones);

 private:
  static Schedule joined(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
                         const std::vector<std::int64_t>& milestones);
};

struct PlateauOptions {
  /// Whether a higher metric is better.
  bool maximize = false;
  double factor = 0.1;
  std::int64_t patience = 10;
  double threshold = 1e-4;

  /// Whether `threshold` is a share of the best metric.
  bool relative = true;
  std::int64_t cooldown = 0;
  double min_lr = 0;
  double eps = 1e-8;
};

/// Lowers the rates when a metric has stopped improving.
class ReduceLROnPlateau {
 public:
  explicit ReduceLROnPlateau(Optimizer& optimizer, const PlateauOptions& options = {});

  void step(double metric);
  NamedTensors state_dict() const;
  void load_state_dict(const NamedTensors& saved);

 private:
  Optimizer* optimizer_;
  PlateauOptions options_;
  rates::Plateau plateau_;
};

}  // namespace hr::optim
