/// Runs a functor with state, such as pointers and settings, for each number below a count. It is
/// a plain struct from `header`, which the host includes too, and goes to the GPU by value.
#pragma once

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cuda/kernels/each.h"
#include "tensor_engine/cuda/launch.h"
#include "tensor_engine/cuda/maps/names.h"

namespace hr::cuda {

inline constexpr const char* kEachHeader = "tensor_engine/cuda/kernels/each.h";

/// Calls `functor(i)`, in no order.
template <class F>
void for_each(const char* header, std::int64_t count, const F& functor) {
  static Kernels kernels(kEachHeader, header);
  if (count > 0) {
    const Kernel kernel = kernels.get(0, [] { return "for_each<" + type_name(typeid(F)) + ">"; });
    launch(kernel, grid_for(count), gpu::Each<F>{functor, count, nullptr});
  }
}

/// Sets element i of `target`, which has no gaps, to `functor(i)` cast to its dtype. A functor
/// with a `kGroup` gives an array of so many elements for each i.
template <class F>
void generate(const char* header, const Tensor& target, const F& functor) {
  static Kernels kernels(kEachHeader, header);
  if (target.numel() > 0) {
    const Kernel kernel = kernels.get(variant(target.dtype()), [&] {
      return "generate<" + type_name(typeid(F)) + ", " + std::string(type_name(target.dtype())) +
             ">";
    });
    launch(kernel, grid_for((target.numel() - 1) / gpu::kGroupOf<F> + 1),
           gpu::Each<F>{functor, target.numel(), target.raw_data()});
  }
}

}  // namespace hr::cuda
