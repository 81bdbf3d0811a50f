#include "tensor_engine/cuda/folds/scan.h"

#include <array>
#include <cmath>

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/scan.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

/// The first three are those of cpu::Scan.
enum class Way : std::uint8_t { sum, product, log_sum_exp, max, min, true_places };

constexpr std::array<std::string_view, 6> kWayNames{
    "Running<{}, hr::element::joins::Sum>",      "Running<{}, hr::element::joins::Product>",
    "Running<{}, hr::element::joins::LogOfSum>", "Latest<{}, hr::element::joins::Greatest>",
    "Latest<{}, hr::element::joins::Least>",     "TruePlaces"};

constexpr Int kTile = Int{gpu::kScanThreads} * gpu::kScanItems;

Kernel kernel_for(Way way, DType dtype, bool by_blocks) {
  static Kernels plain("tensor_engine/cuda/kernels/scan.h");
  static Kernels on_cub("tensor_engine/cuda/kernels/block_scan.h");
  return (by_blocks ? on_cub : plain).get(variant(way, dtype), [&] {
    const std::string_view name = kWayNames[static_cast<std::size_t>(way)];
    return fmt::format("{}<{}>", by_blocks ? "scan_rows" : "scan_lines",
                       fmt::format(fmt::runtime(name), type_name(dtype)));
  });
}

void run(Way way, const Tensor& input, const cpu::Lines& lines, void* values, Int* indices) {
  if (input.numel() == 0) {
    return;
  }
  const bool by_blocks = lines.inner == 1 && lines.length >= gpu::kScanThreads;
  const Int threads = by_blocks ? gpu::kScanThreads : power_for(lines.count(), 1, 128);
  const Int blocks = blocks_for(lines.count(), by_blocks ? 1 : threads);
  Int piece = pieces_of(lines.length, std::max<Int>(2 * kBusyBlocks / blocks, 1));
  if (by_blocks) {
    piece = pieces_of(piece, 4 * kTile) * 4 * kTile;
  } else {
    // A thread goes through the totals before its piece one by one, as it does through the piece.
    piece = std::max({piece, Int{64}, static_cast<Int>(std::sqrt(lines.length))});
  }
  const Int pieces = pieces_of(lines.length, piece);
  const Tensor totals = pieces > 1 ? allocate_states(pieces * lines.count()) : Tensor();
  gpu::ScanArguments p{input.raw_data(),   values,      indices,
                       address_of(totals), true,        lines.count(),
                       lines.length,       lines.inner, piece};
  const Kernel kernel = kernel_for(way, input.dtype(), by_blocks);
  launch(kernel, {extent(blocks, pieces - 1), extent(threads)}, p);
  p.only_totals = false;
  launch(kernel, {extent(blocks, pieces), extent(threads)}, p);
}

}  // namespace

Tensor scan(cpu::Scan kind, const Tensor& input, Int dim) {
  Tensor results = allocate(input.shape(), input.dtype());
  run(static_cast<Way>(kind), input, {input.shape(), dim}, results.raw_data(), nullptr);
  return results;
}

std::tuple<Tensor, Tensor> scan_extreme(const Tensor& input, Int dim, bool largest) {
  const Tensor values = allocate(input.shape(), input.dtype());
  const Tensor indices = allocate(input.shape(), DType::int64);
  run(largest ? Way::max : Way::min, input, {input.shape(), dim}, values.raw_data(),
      indices.data<Int>());
  return {values, indices};
}

Tensor true_places(const Tensor& flags, Int count) {
  Tensor places = allocate({count}, DType::int64);
  if (count > 0) {
    run(Way::true_places, flags, {{flags.numel()}, 0}, nullptr, places.data<Int>());
  }
  return places;
}

}  // namespace hr::cuda
