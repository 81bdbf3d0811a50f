/// A block's threads are fibers. A warp's lanes take turns until each waits or ends, and one warp
/// reaches a barrier before the next starts, which is as far apart as threads may be.

#include "tests/cuda/simulator/grid.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "tests/cuda/simulator/device/hooks.h"

HrSimThread hr_sim_thread;

namespace hr::gpu {
alignas(16)
    [[gnu::visibility("default")]] thread_local char dynamic_shared_bytes[sim::kSharedMemory];
}

/// Leaves this stack, whose place goes to `*from`, for the one at `to`.
extern "C" void hr_sim_switch(void** from, void* to);
asm(R"(
  .text
  .globl hr_sim_switch
  .hidden hr_sim_switch
hr_sim_switch:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  pop %rax
  jmp *%rax
)");

namespace sim {
namespace {

constexpr unsigned kLanes = 32;
constexpr std::size_t kMostThreads = 1024;

// The odd part keeps the stacks' tops from sharing a set of the processor's cache.
constexpr std::size_t kStackSize = (128 << 10) + 320;

enum class State : std::uint8_t { unborn, ready, at_exchange, at_barrier, ended };

struct Fiber {
  State state;
  HrSimIndex index;
  std::byte* stack;
  void* place;
  unsigned mask;
  unsigned present;
  unsigned long value;
};

struct Range {
  const void* start = nullptr;
  std::size_t size = 0;

  bool holds(const void* at, std::size_t count) const {
    const auto offset = reinterpret_cast<std::size_t>(at) - reinterpret_cast<std::size_t>(start);
    return offset < size && count <= size - offset;
  }
};

struct Run {
  const Kernel* kernel;
  const void* argument;
  std::array<Fiber, kMostThreads> fibers;
  std::array<unsigned long, kMostThreads> given;
  Range stacks;
  std::vector<std::byte*> free_stacks;

  /// What the kernel is known to be allowed to touch.
  std::vector<Range> allowed;
  Range last_used;
  void* scheduler;
  int votes;
  std::optional<Refusal> failure;
};

Run& run = *new Run{};

Fiber& running() {
  return run.fibers[hr_sim_thread.rank];
}

void suspend(State state) {
  running().state = state;
  hr_sim_switch(&running().place, run.scheduler);
}

void fiber_main() {
  run.kernel->entry(run.argument);
  suspend(State::ended);
}

void resume(unsigned rank) {
  Fiber& fiber = run.fibers[rank];
  if (fiber.state == State::unborn) {
    fiber.stack = run.free_stacks.back();
    run.free_stacks.pop_back();
    // Six registers, where to go, and the return address that a function expects.
    auto** frame = reinterpret_cast<void**>(fiber.stack + kStackSize) - 8;
    frame[6] = reinterpret_cast<void*>(&fiber_main);
    frame[7] = nullptr;
    fiber.place = static_cast<void*>(frame);
  }
  hr_sim_thread.thread = fiber.index;
  hr_sim_thread.rank = rank;
  hr_sim_thread.present = fiber.present;
  hr_sim_thread.given = &run.given[rank - rank % kLanes];
  hr_sim_switch(&run.scheduler, fiber.place);
  if (run.failure) {
    throw Refusal(*run.failure);
  }
  if (fiber.state == State::ended) {
    run.free_stacks.push_back(fiber.stack);
  }
}

/// Frees the lanes of each exchange that all have come to. A lane that has ended is not awaited.
bool finish_exchanges(std::span<Fiber> warp, unsigned long* given) {
  bool freed = false;
  for (const Fiber& first : warp) {
    if (first.state != State::at_exchange) {
      continue;
    }
    unsigned awaited = 0;
    unsigned present = 0;
    for (unsigned lane = 0; lane < warp.size(); ++lane) {
      awaited |= warp[lane].state != State::ended ? 1U << lane & first.mask : 0;
      present |=
          warp[lane].state == State::at_exchange && warp[lane].mask == first.mask ? 1U << lane : 0;
    }
    require((present & ~first.mask) == 0, cudaErrorIllegalInstruction,
            "a lane is not in the mask of its own shuffle");
    if (present != awaited) {
      continue;
    }
    if (!freed) {
      std::fill_n(given, kLanes, ~0UL);
    }
    for (unsigned lane = 0; lane < warp.size(); ++lane) {
      if ((present >> lane & 1) != 0) {
        given[lane] = warp[lane].value;
        warp[lane].present = present;
        warp[lane].state = State::ready;
      }
    }
    freed = true;
  }
  return freed;
}

void run_block(std::span<Fiber> fibers) {
  for (bool waiting = true; waiting;) {
    for (unsigned first = 0; first < fibers.size(); first += kLanes) {
      const auto warp = fibers.subspan(first, std::min<std::size_t>(kLanes, fibers.size() - first));
      do {
        for (unsigned lane = 0; lane < warp.size(); ++lane) {
          if (warp[lane].state <= State::ready) {
            resume(first + lane);
          }
        }
      } while (finish_exchanges(warp, &run.given[first]));
    }
    waiting = false;
    run.votes = 0;
    for (Fiber& fiber : fibers) {
      require(fiber.state != State::at_exchange, cudaErrorLaunchTimeout,
              "a shuffle waits for a lane that never comes to it");
      if (fiber.state == State::at_barrier) {
        fiber.state = State::ready;
        run.votes += static_cast<int>(fiber.value);
        waiting = true;
      }
    }
  }
}

void prepare_stacks() {
  constexpr std::size_t kSize = kStackSize * kMostThreads;
  static auto* const kStacks = static_cast<std::byte*>(::mmap(
      nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  run.stacks = {kStacks, kSize};
  if (run.free_stacks.size() != kMostThreads) {
    run.free_stacks.clear();
    for (std::size_t i = 0; i < kMostThreads; ++i) {
      run.free_stacks.push_back(kStacks + i * kStackSize);
    }
  }
}

/// This thread's copy of the kernel's `__shared__` variables.
void* static_shared(const Kernel& kernel) {
  // Asking for a variable makes the copy.
  require(::dlsym(kernel.library, "hr_sim_anchor") != nullptr, cudaErrorInvalidKernelImage,
          "the simulator did not compile this kernel");
  void* start = nullptr;
  ::dlinfo(kernel.library, RTLD_DI_TLS_DATA, static_cast<void*>(&start));
  return start;
}

[[gnu::noinline]] void check_slowly(const void* at, std::size_t size) {
  for (const Range& range : run.allowed) {
    if (range.holds(at, size)) {
      run.last_used = range;
      return;
    }
  }
  try {
    const Region& region = reach(at, size);
    run.allowed.insert(run.allowed.begin(), {region.start, region.size});
    return;
  } catch (const Refusal& refusal) {
    run.failure = refusal;
  }
  suspend(State::ended);
}

void check_access(const void* at, std::size_t size) {
  if (!run.stacks.holds(at, size) && !run.last_used.holds(at, size) &&
      !Range{&hr_sim_thread, sizeof hr_sim_thread}.holds(at, size)) {
    check_slowly(at, size);
  }
}

HrSimIndex index_in(dim3 extent, std::size_t rank) {
  return {static_cast<unsigned>(rank % extent.x), static_cast<unsigned>(rank / extent.x % extent.y),
          static_cast<unsigned>(rank / extent.x / extent.y)};
}

}  // namespace

void run_grid(const Kernel& kernel, dim3 blocks, dim3 threads, std::size_t shared_bytes,
              const void* argument) {
  prepare_stacks();
  void* shared = static_shared(kernel);
  run.kernel = &kernel;
  run.argument = argument;
  run.failure.reset();
  run.last_used = {};
  run.allowed = {{shared, kernel.shared_size},
                 {hr::gpu::dynamic_shared_bytes, shared_bytes},
                 {run.given.data(), sizeof run.given},
                 {argument, kernel.argument_size},
                 {kernel.image_start, kernel.image_size}};
  hr_sim_thread.threads = {threads.x, threads.y, threads.z};
  hr_sim_thread.blocks = {blocks.x, blocks.y, blocks.z};
  const std::span fibers(run.fibers.data(), threads.x * threads.y * threads.z);
  for (std::size_t rank = 0; rank < fibers.size(); ++rank) {
    fibers[rank].index = index_in(threads, rank);
  }
  try {
    // Backwards, since nothing may count on the order of blocks.
    for (std::size_t block = std::size_t{blocks.x} * blocks.y * blocks.z; block-- > 0;) {
      hr_sim_thread.block = index_in(blocks, block);
      std::memset(shared, 0xff, kernel.shared_size);
      std::memset(hr::gpu::dynamic_shared_bytes, 0xff, shared_bytes);
      for (Fiber& fiber : fibers) {
        fiber.state = State::unborn;
      }
      run_block(fibers);
    }
  } catch (Refusal& refusal) {
    refusal.reason += ", in " + kernel.name + ", block " + std::to_string(hr_sim_thread.block.x) +
                      ", thread " + std::to_string(hr_sim_thread.rank);
    throw;
  }
}

}  // namespace sim

using namespace sim;

int hr_sim_barrier(bool vote) {
  running().value = vote ? 1 : 0;
  suspend(State::at_barrier);
  return run.votes;
}

void hr_sim_exchange(unsigned mask, unsigned long value) {
  running().mask = mask;
  running().value = value;
  suspend(State::at_exchange);
}

// g++ calls these from a kernel, whose link renames them so that a real sanitizer's are not used.
#pragma GCC visibility push(default)
extern "C" {

#define HR_SIM_CHECKS(name, parameters, size)           \
  void __wrap___asan_load##name##_noabort parameters {  \
    check_access(at, size);                             \
  }                                                     \
  void __wrap___asan_store##name##_noabort parameters { \
    check_access(at, size);                             \
  }
HR_SIM_CHECKS(1, (const void* at), 1)
HR_SIM_CHECKS(2, (const void* at), 2)
HR_SIM_CHECKS(4, (const void* at), 4)
HR_SIM_CHECKS(8, (const void* at), 8)
HR_SIM_CHECKS(16, (const void* at), 16)
HR_SIM_CHECKS(N, (const void* at, std::size_t size), size)

void __wrap___asan_handle_no_return() {}

void __wrap___ubsan_handle_type_mismatch_v1(void*, void*) {
  run.failure = {cudaErrorMisalignedAddress, "a misaligned address"};
  suspend(State::ended);
}
}
#pragma GCC visibility pop
