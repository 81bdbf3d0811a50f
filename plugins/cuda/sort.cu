#include <cub/device/device_radix_sort.cuh>

#include "plugins/cuda/sort.h"

namespace hr::cuda {

cudaError_t radix_sort(const RadixSort& sort, void* scratch, std::size_t& scratch_size,
                       cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(scratch, scratch_size, sort.keys, sort.sorted_keys,
                                         sort.values, sort.sorted_values, sort.count, 0, sort.bits,
                                         stream);
}

}  // namespace hr::cuda
