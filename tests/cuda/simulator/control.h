/// How a test steers the simulated GPUs. The functions are plain C, for ctypes too.
///
/// Note [The simulator]
/// It stands in for NVIDIA's libraries, beneath the plugin's own code, and does the least that
/// their documentation promises. There are two devices. A stream's work runs as late as it may:
/// when something waits for it, and then only what that needs. So a missing wait gives a wrong
/// result every time. Device memory starts as garbage, and the host faults if it touches it.
/// Kernels are compiled for the host and run thread by thread, and each load and store is checked
/// against the allocations and for its alignment. A failure there lasts until `hr_sim_reset`.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

/// Lets all streams go, finishes their work, and undoes each setting, error and count of calls.
void hr_sim_reset();

/// A stream says "not ready" to this many queries, and finishes the work at the next. It starts
/// as 2. With -1, work runs as soon as it is queued.
void hr_sim_set_delay(int queries);

/// Unless `seed` is 0, each call to the runtime lets some streams, at random, take some steps.
void hr_sim_set_jitter(std::uint64_t seed);

/// A held stream runs nothing, and who waits for it blocks. After a minute that is an error.
/// A null `stream` is the device's default one.
void hr_sim_hold(int device, void* stream, bool held);

/// The same for all streams, present and future.
void hr_sim_hold_all(bool held);

/// Runs the stream's next `steps` pieces of work, even if it is held, with what they wait for.
void hr_sim_step(int device, void* stream, int steps);

/// Runs all work that is not held up.
void hr_sim_drain();

/// The pieces of work that are queued: copies, kernels, records and waits.
std::int64_t hr_sim_queued(int device, void* stream);

/// The threads that are blocked on held work.
int hr_sim_blocked_threads();

/// Queues `work(argument)`, which may call only `hr_sim_reach`.
void hr_sim_enqueue(int device, void* stream, void (*work)(void*), void* argument);

/// Lets that work touch some device memory. False if it is not all in one allocation.
bool hr_sim_reach(const void* start, std::size_t size);

/// After `skip` more calls, the next `times` calls of a function such as "cudaMalloc" or
/// "cublasGemmStridedBatchedEx" do nothing and return `code`, in their library's numbers.
void hr_sim_fail(const char* function, int code, int skip, int times);

/// As if this thread had ignored a call that failed with that cudaError_t.
void hr_sim_leave_pending(int code);

/// What cudaMalloc will give in all. It starts as the device's total, 8 GiB.
void hr_sim_set_memory_limit(int device, std::size_t bytes);

/// Whether a call has needed a context on that device since the last reset.
bool hr_sim_used(int device);

std::int64_t hr_sim_calls(const char* function);
std::size_t hr_sim_allocated_bytes(int device);

/// From cudaHostAlloc, and from cudaHostRegister.
std::size_t hr_sim_pinned_bytes();
std::size_t hr_sim_registered_bytes();

/// The kernels in the order of their loading, as "NAME\tHEADER[\tHEADER]". Null past the last.
const char* hr_sim_loaded_kernel(std::size_t number);
}
#pragma GCC visibility pop
