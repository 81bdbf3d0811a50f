/// Runs the functors of elements/gates.h.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {

template <class Step, class... Row>
void step_row(std::int64_t width, Row... rows) {
  HR_INDEPENDENT
  for (std::int64_t i = 0; i < width; ++i) {
    Step()(i, width, rows...);
  }
}

/// For each element of `state`. The matrices are contiguous and of its dtype, float32 or float64,
/// with a row for each sequence.
template <class Step, class... Matrices>
void for_each_unit(const Tensor& state, const Matrices&... matrices) {
  const std::int64_t width = state.size(1);
  const auto run = [&]<class T>(T, auto function) {
    parallel_for(state.size(0), grain_for(8 * width), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        function(width, (matrices.template data<T>() + row * matrices.size(1))...);
      }
    });
  };
  if (state.dtype() == DType::float32) {
    run(float{}, at_best_level<step_row<Step, decltype(matrices.template data<float>())...>>());
  } else {
    run(double{}, step_row<Step, decltype(matrices.template data<double>())...>);
  }
}

}  // namespace hr::cpu
