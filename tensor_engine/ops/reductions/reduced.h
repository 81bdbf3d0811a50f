/// The dimensions that a reduction removes, and how its gradient gets them back.
#pragma once

#include <optional>
#include <string_view>

#include "tensor_engine/cpu/reduce/fold.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/folds/fold.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::device {

inline Tensor fold(cpu::Fold kind, const Tensor& input, cpu::DimSet dims, bool keepdim,
                   DType work) {
  return input.device().is_cpu() ? cpu::fold(kind, input, dims, keepdim, work)
                                 : cuda::fold(kind, input, dims, keepdim, work);
}

}  // namespace hr::device

namespace hr::ops {

using MaybeDims = std::optional<Dims>;

inline MaybeDims listed(std::optional<std::int64_t> dim) {
  return dim ? MaybeDims(Dims{*dim}) : std::nullopt;
}

/// None and the empty list mean all. Throws for a dimension that is out of range or repeated.
cpu::DimSet reduced_dims(std::string_view name, const Dims& shape, const MaybeDims& dim);

/// How many elements go into each result.
std::int64_t reduced_count(const Dims& shape, cpu::DimSet dims);

/// A reduction's result, or its gradient, in a shape that broadcasts to the input's `shape`.
Tensor restored(const Tensor& result, const Dims& shape, const MaybeDims& dim);

/// The gradient of an extreme `result`, shared evenly by the elements of `self` that reach it.
Tensor shared_by_ties(const Tensor& grad, const Tensor& self, const Tensor& result,
                      const MaybeDims& dim);

/// The dtype of a sum or a product: `dtype`, or else int64 for integers.
DType total_dtype(std::string_view name, const Tensor& self, std::optional<DType> dtype);

}  // namespace hr::ops
