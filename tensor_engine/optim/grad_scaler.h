/// Scales a loss up, so that gradients computed in float16 do not vanish:
///
///     scaler.scale(loss).backward();
///     scaler.step(optimizer);
///     scaler.update();
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "tensor_engine/optim/optimizer.h"

namespace hr::amp {

/// All that a checkpoint needs of a scaler.
struct Scaling {
  /// It is rounded to a float32.
  double scale = 65536;
  double growth_factor = 2;
  double backoff_factor = 0.5;
  std::int64_t growth_interval = 2000;

  /// The updates since the scale last changed, all of which had finite gradients.
  std::int64_t growth_tracker = 0;
};

/// Used by one thread at a time. Calls in the wrong order throw Error.
class GradScaler {
 public:
  explicit GradScaler(const Scaling& scaling = {}) { set_scaling(scaling); }

  const Scaling& scaling() const { return scaling_; }

  /// Throws std::invalid_argument for a number out of its range.
  void set_scaling(const Scaling& scaling);

  Tensor scale(const Tensor& loss) const;

  /// Divides the gradients by the scale, before `step` would: to clip them, say.
  void unscale_(const optim::Optimizer& optimizer);

  /// Takes the optimiser's step unless a gradient is not finite, and says whether it did. It waits
  /// for the gradients.
  bool step(optim::Optimizer& optimizer);

  /// The same two for any other kind of optimiser, which its address tells from the others. The
  /// caller takes the step if `admits_step` says so.
  void unscale_(const void* optimizer, const std::vector<Tensor>& parameters);
  bool admits_step(const void* optimizer, const std::vector<Tensor>& parameters);

  /// Ends an iteration. The scale shrinks after gradients that were not finite, and grows after
  /// `growth_interval` iterations without any.
  void update(std::optional<double> new_scale = {});

 private:
  struct Turn {
    bool overflowed() const;

    /// For each device, 1 if a gradient there was not finite.
    std::vector<Tensor> flags;
    bool stepped = false;
  };

  Scaling scaling_;
  std::map<const void*, Turn> turns_;
};

}  // namespace hr::amp
