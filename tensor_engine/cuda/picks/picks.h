/// The functions of cpu/indexing/picks.h, on the working GPU. An index or values on the CPU have
/// one element.
///
/// A wrong index is left out, and thrown by a later launch or wait. Writes to one element land in
/// no order, unless deterministic algorithms are asked for: then they land as on the CPU.
#pragma once

#include "tensor_engine/cpu/indexing/picks.h"

namespace hr::cuda {

void check_indices(const Tensor& index, const cpu::Bounds& bounds);
cpu::Picks fold_axes(std::span<const cpu::Axis> axes, const Dims& shape);
void read(const Tensor& out, const Tensor& table, const cpu::Picks& picks);
void write(const Tensor& table, const cpu::Picks& picks, const Tensor& values,
           const Dims& value_strides, cpu::Merge merge);

}  // namespace hr::cuda
