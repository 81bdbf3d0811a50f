/// CUB's reductions and scans over a warp or a block, with only what its documentation promises:
/// a reduction's result is garbage but in the first thread, and storage needs a barrier before it
/// is used again.
#pragma once

namespace cub {
namespace simulated {

template <class T, int kCount>
struct Storage {
  T& operator[](unsigned place) { return reinterpret_cast<T*>(bytes)[place]; }

  alignas(T) unsigned char bytes[sizeof(T) * kCount];
};

template <class T>
T garbage(T like) {
  __builtin_memset(static_cast<void*>(&like), 0xff, sizeof like);
  return like;
}

template <class T, int kCount, class Op>
T fold(Storage<T, kCount>& all, unsigned count, Op op) {
  T total = all[0];
  for (unsigned i = 1; i < count; ++i) {
    total = op(total, all[i]);
  }
  return total;
}

struct Plus {
  template <class T>
  T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

}  // namespace simulated

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

template <class T, int kLanes = 32>
class WarpReduce {
 public:
  using TempStorage = simulated::Storage<T, kLanes>;

  explicit WarpReduce(TempStorage& storage) : all_(storage) {}

  template <class Op>
  T Reduce(T value, Op op, int valid = kLanes) {
    const unsigned lane = hr_sim_thread.rank % kLanes;
    const unsigned mask = ~0U >> (32 - kLanes) << (hr_sim_thread.rank % 32 - lane);
    all_[lane] = value;
    __syncwarp(mask);
    value = lane == 0 ? simulated::fold(all_, valid, op) : simulated::garbage(value);
    __syncwarp(mask);
    return value;
  }

  T Sum(T value, int valid = kLanes) { return Reduce(value, simulated::Plus(), valid); }

 private:
  TempStorage& all_;
};

template <class T, int kX, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1>
class BlockReduce {
 public:
  using TempStorage = simulated::Storage<T, kX * kY>;

  explicit BlockReduce(TempStorage& storage) : all_(storage) {}

  template <class Op>
  T Reduce(T value, Op op, int valid = kX * kY) {
    all_[hr_sim_thread.rank] = value;
    __syncthreads();
    return hr_sim_thread.rank == 0 ? simulated::fold(all_, valid, op) : simulated::garbage(value);
  }

  T Sum(T value, int valid = kX * kY) { return Reduce(value, simulated::Plus(), valid); }

 private:
  TempStorage& all_;
};

template <class T, int kX, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int kY = 1>
class BlockScan {
 public:
  using TempStorage = simulated::Storage<T, kX * kY>;

  explicit BlockScan(TempStorage& storage) : all_(storage) {}

  template <class Op>
  void InclusiveScan(T value, T& result, Op op, T& total) {
    scan(value, op, total);
    result = all_[hr_sim_thread.rank];
  }

  template <class Op>
  void InclusiveScan(T value, T& result, Op op) {
    InclusiveScan(value, result, op, value);
  }

  template <class Op>
  void ExclusiveScan(T value, T& result, T first, Op op, T& total) {
    scan(value, op, total);
    result = hr_sim_thread.rank == 0 ? first : op(first, all_[hr_sim_thread.rank - 1]);
  }

  template <class Op>
  void ExclusiveScan(T value, T& result, T first, Op op) {
    ExclusiveScan(value, result, first, op, value);
  }

  void InclusiveSum(T value, T& result, T& total) {
    InclusiveScan(value, result, simulated::Plus(), total);
  }

  void ExclusiveSum(T value, T& result, T& total) {
    ExclusiveScan(value, result, T(), simulated::Plus(), total);
  }

  void InclusiveSum(T value, T& result) { InclusiveSum(value, result, value); }
  void ExclusiveSum(T value, T& result) { ExclusiveSum(value, result, value); }

 private:
  template <class Op>
  void scan(T value, Op op, T& total) {
    all_[hr_sim_thread.rank] = value;
    __syncthreads();
    for (unsigned i = 1; hr_sim_thread.rank == 0 && i < kX * kY; ++i) {
      all_[i] = op(all_[i - 1], all_[i]);
    }
    __syncthreads();
    total = all_[kX * kY - 1];
  }

  TempStorage& all_;
};

}  // namespace cub
