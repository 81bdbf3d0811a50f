/// A function of one sample, and the randomness that it may use.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/philox.h"
#include "value/value.h"

namespace hr {

/// The key of everything random in one epoch.
inline Key epoch_key(std::uint64_t seed, std::uint64_t epoch) {
  return Key(seed).fold(epoch);
}

/// The random numbers of one sample at one step of a pipe. They depend on (seed, epoch, position,
/// step) alone. Only random steps are counted, so adding another kind changes no draw.
class Draws {
 public:
  Draws(Key epoch, std::uint64_t position, int step)
      : epoch_(epoch), position_(position), step_(step) {}

  /// Starts this step's stream anew on each call.
  Rng rng() const { return Rng(epoch_.fold(position_).fold(static_cast<std::uint64_t>(step_))); }

  /// The draws of what follows `steps` random steps.
  Draws after(int steps) const { return {epoch_, position_, step_ + steps}; }

 private:
  Key epoch_;
  std::uint64_t position_;
  int step_;
};

/// Immutable, and called from many threads at once.
class Transform {
 public:
  virtual ~Transform() = default;

  virtual Value apply(Value input, const Draws& draws) const = 0;
  virtual std::string describe() const = 0;

  /// `apply` as a filter's predicate. It may put what it had to read or decode into `sample`, in
  /// place of the lazy parts, so that this is not done twice.
  virtual bool judge(Value& sample, const Draws& draws) const {
    return apply(sample, draws).as_bool();
  }

  /// Runs `calls`, which calls this transform many times and waits for nothing else. One that
  /// needs a lock can take it once.
  virtual void in_a_row(const std::function<void()>& calls) const { calls(); }

  /// Whether it changes each field of a dict on its own, and none whose name starts with "__".
  virtual bool fieldwise() const { return false; }

  /// How many streams it draws from: `draws`, `draws.after(1)` and so on.
  virtual int random_steps() const { return 0; }

  /// Whether it runs Python code, which threads cannot do side by side.
  virtual bool foreign() const { return false; }

  /// Whether a pipe shows it as a stage of its own, "decode()", rather than inside "map(…)".
  virtual bool is_stage() const { return false; }
};

using TransformPtr = std::shared_ptr<const Transform>;

/// A function as a transform. It is given files as bytes and images as uint8 CHW tensors.
TransformPtr transform_of(std::function<Value(Value)> function);
TransformPtr transform_of(std::function<Value(Value, Rng&)> function);

}  // namespace hr
