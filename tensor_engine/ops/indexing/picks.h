/// The functions of cpu/indexing/, for the working device.
#pragma once

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/indexing/masks.h"
#include "tensor_engine/cuda/picks/masks.h"
#include "tensor_engine/cuda/picks/picks.h"

namespace hr::device {

/// On the device of `index`.
inline void check_indices(const Tensor& index, const cpu::Bounds& bounds) {
  (index.device().is_cpu() ? cpu::check_indices : cuda::check_indices)(index, bounds);
}

inline cpu::Picks fold_axes(std::span<const cpu::Axis> axes, const Dims& shape) {
  return working_device().is_cpu() ? cpu::fold(axes, shape) : cuda::fold_axes(axes, shape);
}

inline void read(const Tensor& out, const Tensor& table, const cpu::Picks& picks) {
  (out.device().is_cpu() ? cpu::read : cuda::read)(out, table, picks);
}

inline void write(const Tensor& table, const cpu::Picks& picks, const Tensor& values,
                  const Dims& value_strides, cpu::Merge merge) {
  (working_device().is_cpu() ? cpu::write : cuda::write)(table, picks, values, value_strides,
                                                         merge);
}

/// Returns `use(counted)` for the device's CountedMask.
template <class Use>
auto with_counted(const Tensor& mask, const Use& use) {
  return working_device().is_cpu() ? use(cpu::CountedMask(mask)) : use(cuda::CountedMask(mask));
}

inline Tensor true_coordinates(const Tensor& mask) {
  return with_counted(mask, [](const auto& counted) { return counted.coordinates(); });
}

inline Tensor where_true(const Tensor& source, const Tensor& mask) {
  return with_counted(mask, [&](const auto& counted) { return counted.select(source); });
}

}  // namespace hr::device
