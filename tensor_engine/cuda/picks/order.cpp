#include "tensor_engine/cuda/picks/order.h"

#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/order.h"
#include "tensor_engine/cuda/maps/copy.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

constexpr const char* kHeader = "tensor_engine/cuda/kernels/order.h";

/// A line up to this length is sorted in shared memory.
constexpr Int kLongestShort = 2048;

void sort_short(const gpu::Ranking& ranking, DType dtype) {
  static Kernels kernels(kHeader);
  const Int room = power_for(ranking.length.value, 2, kLongestShort);
  const Int together = power_for(ranking.lines, 1, std::max<Int>(512 / room, 1));
  const Int tile = room * together;
  const Grid grid{extent(blocks_for(ranking.lines, together)),
                  extent(std::min<Int>(tile / 2, gpu::kMostSortThreads)),
                  static_cast<unsigned>(tile * gpu::kSortBytes)};
  launch_typed(kernels, "sort_short_lines", dtype, grid,
               gpu::ShortSort{ranking, static_cast<int>(room), static_cast<int>(tile)});
}

/// A key of 32 bits leaves room for its line's number, so that one sort does for all the lines.
void sort_long(const gpu::Ranking& ranking, DType dtype) {
  using Step = gpu::LongSort::Step;
  static Kernels kernels(kHeader);
  const Int count = ranking.lines * ranking.length.value;
  Pairs pairs(count);
  const auto run = [&](Step step) {
    launch_typed(kernels, "sort_long_lines", dtype, grid_for(count),
                 gpu::LongSort{ranking, step, pairs.keys(), pairs.values()});
  };
  const auto line_bits =
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(ranking.lines - 1)));
  const bool narrow = item_size(dtype) == 4;
  run(Step::key_by_value);
  pairs.sort(narrow ? 32 + line_bits : 64);
  if (!narrow && line_bits > 0) {
    run(Step::key_by_line);
    pairs.sort(line_bits);
  }
  run(Step::write_indices);
}

/// It is rounded to `dtype` on its way to `work`.
Tensor packed_as(const Tensor& tensor, DType dtype, DType work) {
  return packed((tensor.device().is_cpu() ? cpu::converted : converted)(tensor, dtype), work);
}

}  // namespace

Pairs::Pairs(Int count) : memory_(allocate({2, count}, DType::uint64)) {}

void Pairs::sort(int bits) {
  const Int count = memory_.size(1);
  const Pairs sorted(count);
  const RadixSort job{bits, count, keys(), sorted.keys(), values(), sorted.values()};
  std::size_t size = 0;
  check(runtime().sort(job, nullptr, size, working_stream()));
  const Tensor scratch = allocate({std::max<Int>(static_cast<Int>(size), 1)}, DType::uint8);
  check(runtime().sort(job, scratch.raw_data(), size, working_stream()));
  memory_ = sorted.memory_;
}

Tensor ranked(const Tensor& input, Int dim, bool descending, Int first, Int count) {
  Dims shape = input.shape();
  if (!shape.empty()) {
    shape[dim] = count;
  }
  Tensor results = allocate(shape, DType::int64);
  if (results.numel() == 0) {
    return results;
  }
  const cpu::Lines lines(input.shape(), dim);
  const Tensor values = packed(input, cpu::comparison_dtype(input.dtype()));
  const gpu::Ranking ranking{.input = values.raw_data(),
                             .indices = results.data<Int>(),
                             .lines = lines.count(),
                             .length = gpu::Divisor<Int>(lines.length),
                             .inner = gpu::Divisor<Int>(lines.inner),
                             .descending = descending,
                             .first = first,
                             .count = count};
  (lines.length <= kLongestShort ? sort_short : sort_long)(ranking, values.dtype());
  return results;
}

Tensor insertion_points(const Tensor& sorted, const Tensor& values, DType dtype, bool right) {
  static Kernels kernels(kHeader);
  Tensor results = allocate(values.shape(), DType::int64);
  if (results.numel() == 0) {
    return results;
  }
  const DType work = cpu::comparison_dtype(dtype);
  const Tensor rows = packed_as(sorted, dtype, work);
  const Tensor wanted = packed_as(values, dtype, work);
  const Int per_row = sorted.dim() == 1 ? values.numel() : values.size(-1);
  launch_typed(kernels, "search", work, grid_for(values.numel()),
               gpu::Search{rows.raw_data(), wanted.raw_data(), results.data<Int>(), values.numel(),
                           sorted.size(-1), gpu::Divisor<Int>(per_row), right});
  return results;
}

void tally(const Tensor& counts, const Tensor& values, double low, double high) {
  static Kernels kernels(kHeader);
  const Int bins = counts.numel();
  const bool shared = bins <= 8192;
  const Int threads = power_for(values.numel(), gpu::kWarpSize, gpu::kFoldThreads);
  // No block counts past 32 bits, short of 2^42 elements.
  const Grid grid{extent(std::min(pieces_of(values.numel(), 16 * threads), kBusyBlocks)),
                  extent(threads), shared ? static_cast<unsigned>(4 * bins) : 0};
  launch_typed(
      kernels, "tally", values.dtype(), grid,
      gpu::Tally{values.raw_data(), reinterpret_cast<unsigned long long*>(counts.raw_data()),
                 values.numel(), bins, low, high, shared});
}

}  // namespace hr::cuda
