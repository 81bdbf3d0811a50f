#include "tensor_engine/cuda/picks/dropout.h"

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/dropout.h"

namespace hr::cuda {

void drop(const cpu::Dropout& dropout, const Tensor& target, const Tensor& source) {
  static Kernels kernels("tensor_engine/cuda/kernels/dropout.h");
  const auto pack = static_cast<std::int64_t>(4 * item_size(source.dtype()));
  const bool aligned = is_aligned(target.raw_data(), pack) && is_aligned(source.raw_data(), pack);
  launch_typed(
      kernels, "dropout", source.dtype(), grid_for(pieces_of(source.numel(), 4)),
      gpu::DropoutArguments{target.raw_data(), source.raw_data(), source.numel(),
                            dropout.key.bits(), dropout.least(), dropout.scale(), aligned});
}

}  // namespace hr::cuda
