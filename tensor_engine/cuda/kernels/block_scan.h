/// The scans of scan.h for long rows, on CUB. It is apart since CUB's headers take NVRTC a while.
#pragma once

#include <cub/block/block_scan.cuh>

#include "tensor_engine/cuda/kernels/scan.h"

namespace hr::gpu {

/// The block scans `load(i)` for i in [begin, end), going on from `carry`, and calls
/// `store(i, state)`. It returns the state at the end.
template <class Way, class State, class Load, class Store>
State scan_tiles(State carry, int64_t begin, int64_t end, Load load, Store store) {
  using Scan = cub::BlockScan<State, kScanThreads>;
  __shared__ typename Scan::TempStorage scratch;
  const auto join = [](State a, State b) { return Way::join(a, b); };
  for (int64_t tile = begin; tile < end; tile += kScanThreads * kScanItems) {
    const int64_t first = tile + threadIdx.x * kScanItems;
    State items[kScanItems];
#pragma unroll
    for (int k = 0; k < kScanItems; ++k) {
      const State next = first + k < end ? load(first + k) : Way::none();
      items[k] = k == 0 ? next : join(items[k - 1], next);
    }
    State before;
    State all;
    __syncthreads();
    Scan(scratch).ExclusiveScan(items[kScanItems - 1], before, carry, join, all);
#pragma unroll
    for (int k = 0; k < kScanItems; ++k) {
      if (first + k < end) {
        store(first + k, join(before, items[k]));
      }
    }
    carry = join(carry, all);
  }
  return carry;
}

/// A block for each piece of each row. The grid's y counts pieces.
template <class Way>
__global__ void __launch_bounds__(kScanThreads) scan_rows(const ScanArguments p) {
  using State = typename Way::State;
  const auto* const input = static_cast<const typename Way::Item*>(p.input);
  State* const totals = static_cast<State*>(p.totals);
  const int64_t piece = blockIdx.y;
  for (int64_t row = blockIdx.x; row < p.lines; row += gridDim.x) {
    const int64_t start = row * p.length;
    const State before = scan_tiles<Way>(
        Way::none(), 0, p.only_totals ? 0 : piece,
        [&](int64_t earlier) { return totals[earlier * p.lines + row]; }, [](int64_t, State) {});
    const State total = scan_tiles<Way>(
        before, piece * p.piece, std::min(p.length, (piece + 1) * p.piece),
        [&](int64_t i) { return Way::of(input[start + i], i); },
        [&](int64_t i, State state) {
          if (!p.only_totals) {
            Way::store(p, start + i, state);
          }
        });
    if (p.only_totals && threadIdx.x == 0) {
      totals[piece * p.lines + row] = total;
    }
  }
}

}  // namespace hr::gpu
