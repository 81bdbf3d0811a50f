/// What the parts of the simulator share. See Note [The simulator]. But for `enter`, all of it
/// needs the lock that `enter` takes.
#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <cstddef>
#include <functional>
#include <mutex>
#include <string>

namespace sim {

inline constexpr int kDevices = 2;
inline constexpr std::size_t kTotalMemory = std::size_t{8} << 30;

/// Ends a call with `code`, or queued work with an error that stays.
struct Refusal {
  int code;
  std::string reason;
};

inline void require(bool condition, int code, const char* reason) {
  if (!condition) {
    throw Refusal{code, reason};
  }
}

std::mutex& machine_lock();

/// Counts the call, and gives the code that was injected, or that `body` refuses with, or 0.
int enter(const char* function, const std::function<void()>& body);

/// The same for the CUDA runtime, which remembers errors.
cudaError_t enter_runtime(const char* function, const std::function<void()>& body);

/// Why this thread's last call was refused.
const char* last_reason();

/// Keeps the first failure of queued work, which every later call to the runtime reports.
void fail_for_good(const Refusal& refusal);
void throw_if_failed();

/// The thread's. One that has none is given device 0, and a context there.
int current_device();
bool reaches_peer(int device, int peer);

/// The stream must be the current device's.
void enqueue(cudaStream_t stream, std::function<void()> work);
void finish_stream(cudaStream_t stream);
void finish_device(int device);
void jitter();
void reset_streams();

struct Region {
  enum class Kind { device, pinned, registered };

  std::byte* start;
  std::size_t size;
  Kind kind;
  int device = -1;
  bool open = false;
  bool touched = false;
};

/// The region that holds all of these bytes, or null.
Region* region_of(const void* start, std::size_t size);

/// For queued work, before it touches memory. Refuses what a kernel on its device could not reach.
Region& reach(const void* start, std::size_t size);
void open(Region& region);

/// Called around queued work. After it, the host is shut out again.
void begin_work(int device);
void end_work();
void reset_memory();

}  // namespace sim
