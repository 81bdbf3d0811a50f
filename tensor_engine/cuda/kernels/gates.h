/// The units of a recurrent layer's step, one for each thread.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/elements/gates.h"

namespace hr::gpu {

template <class Step, class T, int... kMatrix>
struct GateUnits {
  void operator()(std::int64_t number) const {
    const std::int64_t row = units.quotient(number);
    Step()(number - row * units.value, units.value, (data[kMatrix] + row * widths[kMatrix])...);
  }

  Divisor<std::int64_t> units;
  T* data[sizeof...(kMatrix)];
  std::int64_t widths[sizeof...(kMatrix)];
};

}  // namespace hr::gpu
