/// cpu/layers/gates.h for a GPU.
#pragma once

#include <utility>

#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cuda/kernels/gates.h"
#include "tensor_engine/cuda/maps/each.h"

namespace hr::cuda {

template <class Step, class... Matrices>
void for_each_unit(const Tensor& state, const Matrices&... matrices) {
  const auto run = [&]<class T, int... kMatrix>(T, std::integer_sequence<int, kMatrix...>) {
    for_each(
        "tensor_engine/cuda/kernels/gates.h", state.numel(),
        gpu::GateUnits<Step, T, kMatrix...>{gpu::Divisor(std::max<std::int64_t>(state.size(1), 1)),
                                            {matrices.template data<T>()...},
                                            {matrices.size(1)...}});
  };
  cpu::switch_dtype<cpu::kFloats>("a recurrent step", state.dtype(), [&](auto zero) {
    run(zero, std::make_integer_sequence<int, sizeof...(Matrices)>());
  });
}

}  // namespace hr::cuda
