#include "tensor_engine/cuda/maps/join.h"

#include <algorithm>
#include <string>

#include "tensor_engine/cuda/kernels/join.h"
#include "tensor_engine/cuda/launch.h"

namespace hr::cuda {

void interleave(const Tensor& result, std::span<const Tensor> tensors, std::int64_t rows) {
  const auto row_bytes = [&](const Tensor& tensor) {
    return static_cast<std::int64_t>(tensor.nbytes()) / rows;
  };
  std::intptr_t bits = 16 | reinterpret_cast<std::intptr_t>(result.raw_data());
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() > 0) {
      bits |= reinterpret_cast<std::intptr_t>(tensor.raw_data()) | row_bytes(tensor);
    }
  }
  const std::int64_t unit = bits & -bits;
  static Kernels kernels("tensor_engine/cuda/kernels/join.h");
  const Kernel kernel =
      kernels.get(variant(unit), [&] { return "join<" + std::to_string(unit) + ">"; });

  gpu::Join join{result.raw_data(), rows, row_bytes(result) / unit, {}};
  std::int64_t column = 0;
  for (auto next = tensors.begin(); next != tensors.end();) {
    const std::int64_t first_column = column;
    unsigned parts = 0;
    for (; next != tensors.end() && parts < gpu::Join::kMaxParts; ++next) {
      if (const std::int64_t width = row_bytes(*next) / unit; width > 0) {
        join.parts[parts++] = {next->raw_data(), gpu::Divisor(width), column};
        column += width;
      }
    }
    if (parts > 0) {
      // By the mean size, so that one large part does not start idle blocks for all the others.
      Grid grid = grid_for(rows * (column - first_column) / parts);
      grid.blocks.y = parts;
      launch(kernel, grid, join);
    }
  }
}

}  // namespace hr::cuda
