/// How the tensors inside a host language's object are taken somewhere else.
#pragma once

#include <functional>

#include "value/value.h"

namespace hr {

struct Mover {
  /// Where to. The CPU stands for its pinned memory.
  Device device;

  /// For a tensor on the CPU that has no history.
  std::function<Tensor(const Tensor&)> tensor;

  /// For all the tensors in a value.
  std::function<Value(Value)> value;

  /// Is told of a value in whose tensors' memory others lie that are about to be moved.
  std::function<void(const Value&)> prepare;
};

/// An Object with tensors inside.
class HoldsTensors {
 public:
  virtual ~HoldsTensors() = default;

  /// The same, but with each of them moved.
  virtual Value moved(const Mover& mover) const = 0;
};

}  // namespace hr
