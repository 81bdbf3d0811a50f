#include "tensor_engine/cuda/libraries/pool.h"

#include <limits>
#include <vector>

#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/pools.h"
#include "tensor_engine/cuda/libraries/call.h"
#include "tensor_engine/cuda/memory/transfer.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;
using gpu::PoolRange;

constexpr const char* kHeader = "tensor_engine/cuda/kernels/pools.h";

/// The range of each window, and with `back` that of each pixel after them.
void add_ranges(std::vector<PoolRange>& table, const cpu::PooledAxis& axis, bool back) {
  for (const cpu::Window& window : axis.windows) {
    table.push_back({window.first, window.count, window.share});
  }
  if (!back) {
    return;
  }
  table.resize(table.size() + axis.size);
  const auto pixels = table.end() - axis.size;
  for (Int i = 0; i < std::ssize(axis.windows); ++i) {
    for (Int k = 0; k < axis.windows[i].count; ++k) {
      PoolRange& range = pixels[axis.windows[i].first + k * axis.step];
      range.first = range.count == 0 ? i : range.first;
      range.count = i + 1 - range.first;
    }
  }
}

/// With `back`, `result` is the images.
void run(Kernels& kernels, std::string_view name, const Tensor& result, const Tensor& places,
         const Tensor& source, const cpu::PooledAxes& axes, bool last, bool back) {
  std::vector<PoolRange> table;
  for (const cpu::PooledAxis& axis : axes) {
    add_ranges(table, axis, back);
  }
  const Tensor held = allocate({std::ssize(table), sizeof(PoolRange)}, DType::uint8);
  upload(held.raw_data(), held.device().index, table.data(), held.nbytes());
  gpu::PoolArguments p{result.raw_data(), source.raw_data(),
                       static_cast<std::int32_t*>(address_of(places)), result.numel(),
                       gpu::Divisor<Int>(last ? result.size(1) : 1)};
  const auto* windows = reinterpret_cast<const PoolRange*>(held.raw_data());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Int count = std::ssize(axes[i].windows);
    const Int size = axes[i].size;
    p.axes[i] = back ? gpu::PoolAxis{gpu::Divisor<Int>(size), count, 1, windows + count, windows}
                     : gpu::PoolAxis{gpu::Divisor<Int>(count), size, axes[i].step, windows};
    windows += count + (back ? size : 0);
  }
  launch_typed(kernels, name, result.dtype(), grid_for(result.numel()), p);
}

}  // namespace

void pool_largest(const Tensor& result, const Tensor& places, const Tensor& input,
                  const cpu::PooledAxes& axes, bool channels_last) {
  static Kernels kernels(kHeader);
  run(kernels, "pool_largest", result, places, input, axes, channels_last, false);
}

void take_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                 const cpu::PooledAxes& axes, bool channels_last) {
  static Kernels kernels(kHeader);
  run(kernels, "take_places", pooled, places, images, axes, channels_last, false);
}

void put_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                const cpu::PooledAxes& axes, bool channels_last) {
  static Kernels kernels(kHeader);
  run(kernels, "pool_back", images, places, pooled, axes, channels_last, true);
}

void pool_means(const Tensor& pooled, const Tensor& images, const cpu::PooledAxes& axes,
                bool channels_last) {
  static Kernels kernels(kHeader);
  run(kernels, "pool_means", pooled, {}, images, axes, channels_last, false);
}

void spread_means(const Tensor& pooled, const Tensor& images, const cpu::PooledAxes& axes,
                  bool channels_last) {
  put_places(pooled, {}, images, axes, channels_last);
}

bool pool_on_cudnn(const Tensor& pooled, const Tensor& images, const Dims& windows,
                   bool counts_padding, bool channels_last, bool back) {
  if (!backends().cudnn || windows.empty() || !is_floating(images.dtype()) ||
      images.dtype() == DType::bfloat16 ||
      std::max(images.numel(), pooled.numel()) > std::numeric_limits<int>::max()) {
    return false;
  }
  MeanPooling pooling{images.dtype(),
                      images_of(images.shape(), channels_last),
                      images_of(pooled.shape(), channels_last),
                      {1, 1, 1},
                      {1, 1, 1},
                      {0, 0, 0},
                      counts_padding};
  const Int rank = images.dim() - 2;
  for (Int dim = 0; dim < rank; ++dim) {
    const Int* window = windows.begin() + 4 * dim;
    // With ceil_mode the last window may reach past the padding.
    if ((pooled.size(2 + dim) - 1) * window[1] + window[0] > images.size(2 + dim) + 2 * window[2]) {
      return false;
    }
    const Int axis = rank == 1 ? 1 : dim;
    pooling.kernel[axis] = static_cast<int>(window[0]);
    pooling.stride[axis] = static_cast<int>(window[1]);
    pooling.padding[axis] = static_cast<int>(window[2]);
  }
  WorkingCall call;
  const Status status =
      runtime().libraries().pool(call, pooling, images.raw_data(), pooled.raw_data(), back);
  if (status.code == Status::Code::unsupported) {
    return false;
  }
  call.finish(status);
  return true;
}

}  // namespace hr::cuda
