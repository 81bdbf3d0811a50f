/// How folds and picks choose their kernels and shape their grids. A grid depends on sizes alone,
/// never on the device, so that the order of additions does not either.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/kernels/rows.h"
#include "tensor_engine/cuda/launch.h"
#include "tensor_engine/cuda/maps/names.h"

namespace hr::cuda {

using cpu::pieces_of;

/// So many blocks keep the largest devices busy.
inline constexpr std::int64_t kBusyBlocks = 1024;

/// The least power of two that is not below `count`, kept from `low` to `high`.
inline std::int64_t power_for(std::int64_t count, std::int64_t low, std::int64_t high) {
  return static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp(count, low, high))));
}

inline Extent extent(std::int64_t x, std::int64_t y = 1) {
  return {static_cast<unsigned>(x), static_cast<unsigned>(y)};
}

/// For `lines`, of which a block takes `together` at a time. The kernel strides over the rest.
inline std::int64_t blocks_for(std::int64_t lines, std::int64_t together) {
  return std::min(pieces_of(lines, together), 64 * kBusyBlocks);
}

/// For gpu::RowTeams of `size`, a power of two.
inline Grid row_grid(std::int64_t lines, std::int64_t size) {
  const std::int64_t together = power_for(lines, std::max<std::int64_t>(gpu::kWarpSize / size, 1),
                                          std::max<std::int64_t>(gpu::kFoldThreads / size, 1));
  return {extent(blocks_for(lines, together)), extent(size, together)};
}

/// For gpu::ColumnTeams. The grid's y cuts lines of `length` into pieces while blocks are few.
inline Grid column_grid(std::int64_t lines, std::int64_t length) {
  const std::int64_t size =
      power_for(length / 16, 1, gpu::kFoldThreads / power_for(lines, 1, gpu::kWarpSize));
  const std::int64_t together = power_for(lines, 1, gpu::kFoldThreads / size);
  const std::int64_t blocks = blocks_for(lines, together);
  const std::int64_t pieces = std::min(kBusyBlocks / blocks, length / (32 * size));
  return {extent(blocks, std::max<std::int64_t>(pieces, 1)), extent(together, size)};
}

inline bool is_aligned(const void* address, std::int64_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % static_cast<std::uintptr_t>(bytes) == 0;
}

/// Shorter lines are not worth a kernel of their own that reads packs.
inline constexpr std::int64_t kLeastPacked = 64;

/// How the kernels of kernels/rows.h go over the lines of some contiguous tensors.
struct LinePlan {
  /// No pack crosses a multiple of `run`. Tensors may be undefined, but for the first.
  LinePlan(const cpu::Lines& lines, std::int64_t run, std::initializer_list<const Tensor*> tensors)
      : dtype((*tensors.begin())->dtype()), width(16 / static_cast<int>(item_size(dtype))) {
    const auto fits = [&](const Tensor* each) {
      return !each->defined() ||
             is_aligned(each->raw_data(), width * static_cast<int>(item_size(each->dtype())));
    };
    if (lines.inner > 1 || lines.length < kLeastPacked || run % width != 0 ||
        !std::ranges::all_of(tensors, fits)) {
      width = 1;
    }
    // Where there are many, a thread for each line reads next to its neighbours.
    const bool alone = lines.inner >= 8 && lines.count() >= 32 * lines.length;
    grid = row_grid(lines.count(),
                    alone ? 1 : power_for(lines.length / width / 4, 1, gpu::kMostRowThreads));
  }

  DType dtype;
  int width;
  Grid grid;
};

/// Launches `name<T, WIDTH, MORE>`. The instances in `kernels` all have that name.
template <class Argument>
void launch_lines(Kernels& kernels, std::string_view name, const LinePlan& plan,
                  const Argument& argument, std::string_view more = "") {
  const Kernel kernel = kernels.get(variant(plan.dtype, plan.width, more.size()), [&] {
    return fmt::format("{}<{}, {}{}>", name, type_name(plan.dtype), plan.width, more);
  });
  launch(kernel, plan.grid, argument);
}

/// Launches `name<T>`. The instances in `kernels` all have that name.
template <class Argument>
void launch_typed(Kernels& kernels, std::string_view name, DType dtype, const Grid& grid,
                  const Argument& argument) {
  const auto text = [&] { return fmt::format("{}<{}>", name, type_name(dtype)); };
  launch(kernels.get(variant(dtype), text), grid, argument);
}

/// Null for an undefined tensor.
inline void* address_of(const Tensor& tensor) {
  return tensor.defined() ? tensor.raw_data() : nullptr;
}

/// Room for the partial results of folds and scans.
inline Tensor allocate_states(std::int64_t count) {
  return allocate({count, gpu::kStateBytes}, DType::uint8);
}

}  // namespace hr::cuda
