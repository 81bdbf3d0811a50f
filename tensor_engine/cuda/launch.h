/// Finds kernels and starts them.
///
/// Note [Kernels on a GPU]
/// A kernel is a `__global__` function, mostly a template, in a header of cuda/kernels/. The build
/// embeds the text of those headers, of any in meson's list `kernel_headers`, and of what they
/// include. NVRTC compiles an instance when it is first launched, and the result is kept on disk.
///
///   // kernels/scale.h, which the host includes too
///   struct Scale { void* data; int64_t count; double by; };
///   #ifdef HR_GPU_CODE
///   template <class T>
///   __global__ void scale(Scale p) {
///     for (int64_t i = grid_index(); i < p.count; i += grid_size()) { ... }
///   }
///   #endif
///
///   static Kernels kernels("tensor_engine/cuda/kernels/scale.h");
///   const Kernel kernel = kernels.get(variant(dtype), [&] { return "scale<float>"; });
///   launch(kernel, grid_for(count), gpu::Scale{data, count, by});
///
/// A kernel has one parameter, a plain struct of at most 4 KiB, and sees no standard header. Work
/// goes to the current stream of `working_device()`, and so do new tensors, which may therefore be
/// dropped as soon as their kernel is launched. A kernel never asserts: it reports to an Alarm.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "tensor_engine/cuda/kernels/prelude.h"
#include "tensor_engine/cuda/runtime.h"

namespace hr::cuda {

/// An instance that is loaded for one device.
struct Kernel {
  void* handle;
  int device;
};

/// The instances that one place launches, told apart by a number of its choice. Make it static.
class Kernels {
 public:
  /// Paths from the root of the tree, which outlive this. The headers are included in order.
  constexpr explicit Kernels(const char* header, const char* second_header = nullptr)
      : headers_{header, second_header} {}

  /// For the working device. `name()` gives an expression such as "fold<Sum, float, 4>", in which
  /// `hr::gpu::` may be left out, and is called only the first time. Later calls take no lock.
  template <class Name>
  Kernel get(std::uint64_t variant, const Name& name) {
    const Kernel found = find(variant);
    return found.handle != nullptr ? found : load(variant, found.device, name());
  }

 private:
  struct Instance;

  Kernel find(std::uint64_t variant) const;
  Kernel load(std::uint64_t variant, int device, const std::string& name);

  std::array<const char*, 2> headers_;
  std::array<std::atomic<const Instance*>, 16> buckets_{};
};

/// Packs up to eight enums, flags or numbers below 256.
template <class... Part>
constexpr std::uint64_t variant(Part... parts) {
  static_assert(sizeof...(Part) <= 8);
  std::uint64_t packed = 0;
  ((packed = packed << 8 | static_cast<std::uint8_t>(parts)), ...);
  return packed;
}

/// For a grid-stride loop over `count` items: a thread for each, up to many times what the device
/// holds at once. It never has 2^24 threads, so a 32-bit unsigned index below 2^31 cannot wrap.
Grid grid_for(std::int64_t count, unsigned threads = 256);

void launch_untyped(Kernel kernel, const Grid& grid, const void* argument);

/// Does nothing if the grid has no block. Throws what `check_alarms` does, and Error if CUDA
/// refuses.
template <class Argument>
void launch(Kernel kernel, const Grid& grid, const Argument& argument) {
  static_assert(std::is_trivially_copyable_v<Argument> && sizeof(Argument) <= 4096);
  launch_untyped(kernel, grid, &argument);
}

/// What the host throws: std::out_of_range or Error.
enum class Fault : std::uint8_t { bad_index, bad_value };

/// For a kernel on the working device to pass to `gpu::report`. The error reads "OPERATOR: TEXT",
/// with {0} and {1} in `text` replaced by the two numbers reported.
gpu::Alarm alarm(std::string_view operator_name,
                 std::string_view text = "index {0} is out of bounds for size {1}",
                 Fault fault = Fault::bad_index);

/// Throws, once, what a kernel on `device` has reported. Call it after waiting for the device.
void check_alarms(int device);

}  // namespace hr::cuda
