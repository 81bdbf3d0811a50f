/// The kernels of quantized tensors that have no weights. Each overwrites its first argument.
#pragma once

#include <cstdint>
#include <span>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/quantized/grid.h"

namespace hr::cpu {

/// Between float32 and uint8 or int8. The tensors have one layout, without gaps. In memory, each
/// `run` elements have the next of `grids`, round and round.
void quantize(const Tensor& result, const Tensor& input, std::span<const Grid> grids,
              std::int64_t run);
void dequantize(const Tensor& result, const Tensor& input, std::span<const Grid> grids,
                std::int64_t run);

/// A uint8 tensor, and what it means.
struct Quantized {
  Tensor values;
  Grid grid;
};

/// All have one layout, without gaps.
void add_quantized(const Quantized& result, const Quantized& a, const Quantized& b, Bounds bounds);

}  // namespace hr::cpu
