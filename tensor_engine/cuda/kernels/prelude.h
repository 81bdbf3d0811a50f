/// What every kernel header includes, on the host and on a GPU. See Note [Kernels on a GPU].
///
/// Where HR_GPU_CODE is defined there is what NVRTC has built in: threadIdx, __syncthreads,
/// shuffles, atomics, and the C maths functions with their overloads, outside any namespace.
#pragma once

#ifdef __CUDACC_RTC__
#define HR_GPU_CODE 1
/// For a function that both kernels and the host may call.
#define HR_DEVICE __device__ __forceinline__
#else
#define HR_DEVICE inline
#endif

namespace hr::gpu {

// The same types as the host's.
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
static_assert(sizeof(int64_t) == 8);

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

/// Elements that are loaded or stored as one. Its size is a power of two.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  T at[kCount];
};

/// Pinned memory, where the first fault on a device is written. `site` is written last.
struct AlarmSlot {
  unsigned claimed;
  unsigned site;
  int64_t numbers[2];
};

/// From cuda::alarm.
struct Alarm {
  AlarmSlot* slot;
  unsigned site;
};

#ifdef HR_GPU_CODE

/// This thread's place along x in the whole grid, and the number of places.
template <class Index = int64_t>
HR_DEVICE Index grid_index() {
  return static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
}

template <class Index = int64_t>
HR_DEVICE Index grid_size() {
  return static_cast<Index>(gridDim.x) * blockDim.x;
}

extern __shared__ Vector<uint8_t, 16> dynamic_shared_bytes[];

/// The block's Grid::shared_bytes.
template <class T>
HR_DEVICE T* dynamic_shared() {
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

/// The kernel goes on, and must leave out the access that was wrong.
__device__ inline void report(Alarm alarm, int64_t first = 0, int64_t second = 0) {
  if (atomicCAS(&alarm.slot->claimed, 0U, 1U) == 0U) {
    volatile AlarmSlot* slot = alarm.slot;
    slot->numbers[0] = first;
    slot->numbers[1] = second;
    __threadfence_system();
    slot->site = alarm.site;
  }
}

#endif

}  // namespace hr::gpu
