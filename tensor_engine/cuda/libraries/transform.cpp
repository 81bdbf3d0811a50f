#include "tensor_engine/cuda/libraries/transform.h"

#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cuda/libraries/call.h"
#include "tensor_engine/cuda/maps/copy.h"

namespace hr::cuda {

void transform(const Tensor& target, const Tensor& source, std::int64_t rank, bool inverse) {
  if (target.numel() == 0) {
    return;
  }
  Tensor from = source;
  const std::size_t alignment = item_size(complex_dtype(real_dtype(source.dtype())));
  if (!from.is_contiguous() || reinterpret_cast<std::uintptr_t>(from.raw_data()) % alignment != 0) {
    from = allocate(source.shape(), source.dtype());
    copy(from, source);
  }
  const Tensor& whole = is_complex(source.dtype()) ? target : source;
  Transform plan{source.dtype(), target.dtype(), static_cast<int>(rank), {}, whole.numel()};
  for (std::int64_t i = 0; i < rank; ++i) {
    plan.sizes[i] = whole.size(i - rank);
    plan.batch /= plan.sizes[i];
  }
  call_library(&Libraries::transform, plan, from.raw_data(), target.raw_data(), inverse);
}

}  // namespace hr::cuda
