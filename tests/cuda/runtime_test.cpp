/// The plugin's layer over the CUDA runtime, the launcher, and that the simulator is as strict as
/// the other tests suppose.

#include "tensor_engine/cuda/runtime.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>
#include <numeric>
#include <thread>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cuda/launch.h"
#include "tensor_engine/cuda/sources.h"
#include "tests/cuda/simulator/control.h"

namespace hr::cuda {
namespace {

using doctest::Contains;
using Numbers = std::array<int, 128>;

constexpr const char* kKernels = R"(
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
struct Call { int* data; Alarm alarm; };
template <int kCase>
__global__ void probe(Call p) {
  const int i = grid_index<int>();
  if constexpr (kCase == 0) {
    __shared__ int all[64];
    __shared__ typename cub::BlockScan<int, 64>::TempStorage storage;
    all[threadIdx.x] = p.data[i];
    dynamic_shared<int>()[threadIdx.x] = 1000;
    __syncthreads();
    int before;
    cub::BlockScan<int, 64>(storage).ExclusiveSum(dynamic_shared<int>()[0], before);
    p.data[i] = before + __shfl_xor_sync(kWholeWarp, all[63 - threadIdx.x], 1);
  } else if constexpr (kCase == 1) {
    p.data[i + 1] = 0;
  } else if constexpr (kCase == 2) {
    *reinterpret_cast<Vector<int, 4>*>(p.data + 1) = {};
  } else if constexpr (kCase == 3) {
    i % 2 == 0 ? __syncthreads() : __syncwarp();
  } else if (p.data[i] > 126) {
    report(p.alarm, p.data[i], 127);
  }
}
)";

struct Gpu {
  Gpu() {
    working_device() = Device::cuda(0);
    check(gpu.allocate(0, sizeof numbers, memory));
    std::iota(numbers.begin(), numbers.end(), 0);
    check(gpu.copy(memory, numbers.data(), sizeof numbers, Direction::to_device, {}));
  }

  ~Gpu() {
    hr_sim_reset();
    (void)gpu.free(0, memory);
    working_device() = Device::cpu();
  }

  Numbers read(RawStream stream = {}) {
    Numbers found{};
    check(gpu.copy(found.data(), memory, sizeof found, Direction::to_host, stream));
    return found;
  }

  Kernel load(const std::string& name) {
    Program program(std::array{"tensor_engine/cuda/kernels/prelude.h"});
    program.text += kKernels;
    Kernel kernel{nullptr, 0};
    check(gpu.load(program.source(name), 0, kernel.handle));
    return kernel;
  }

  void probe(int which, void* data) {
    const struct {
      void* data;
      gpu::Alarm alarm;
    } call{data, alarm("pick")};
    launch(load("probe<" + std::to_string(which) + ">"), {{2}, {64}, 256}, call);
  }

  Runtime& gpu = runtime();
  void* memory = nullptr;
  Numbers numbers{};
};

template <class Work>
int status_of_child(const Work& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    (void)std::signal(SIGSEGV, SIG_DFL);
    ::_exit(work());
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

TEST_CASE_FIXTURE(Gpu, "a kernel's threads meet through shared memory, shuffles and scans") {
  probe(0, memory);
  const Numbers found = read();
  for (int i = 0; i < 128; ++i) {
    CHECK(found[i] == i % 64 * 1000 + (i ^ 63 ^ 1));
  }
}

TEST_CASE_FIXTURE(Gpu, "the simulator stops a kernel that a GPU would not run") {
  const auto fails = [&](int which, void* data, const char* why) {
    hr_sim_reset();
    probe(which, data);
    CHECK_THROWS_WITH_AS(read(), Contains(why), Error);
    CHECK(!gpu.pending_error().ok());
  };
  fails(1, memory, "illegal memory access");
  fails(0, numbers.data(), "illegal memory access");
  fails(2, memory, "misaligned");
  fails(3, memory, "never comes");
}

TEST_CASE_FIXTURE(Gpu, "the host cannot touch a device's memory") {
  CHECK(read() == numbers);
  CHECK(WIFSIGNALED(status_of_child([&] { return *static_cast<volatile int*>(memory); })));
}

TEST_CASE_FIXTURE(Gpu, "a kernel's alarm is thrown once, by the operator's name") {
  probe(4, memory);
  check(gpu.synchronize_device(0));
  CHECK_THROWS_WITH_AS(probe(0, memory), Contains("pick: index 127 is out of bounds for size 127"),
                       std::out_of_range);
  CHECK_NOTHROW(check_alarms(0));
}

TEST_CASE_FIXTURE(Gpu, "a stream sees another's work only through an event") {
  CHECK(read() == numbers);
  RawStream side;
  RawEvent event;
  check(gpu.create_stream(0, 0, side));
  check(gpu.create_event(0, {}, event));
  check(gpu.set_bytes(memory, 0, sizeof numbers, side));
  check(gpu.record_event(event, side));
  CHECK(read() == numbers);
  CHECK(gpu.query_event(event).code == Status::Code::not_ready);
  CHECK(gpu.pending_error().ok());
  check(gpu.wait_event({}, event));
  CHECK(read() == Numbers{});
  CHECK(gpu.query_event(event).ok());
  check(gpu.destroy_event(event));
  check(gpu.destroy_stream(side));
}

TEST_CASE_FIXTURE(Gpu, "only a failed allocation counts as out of memory, and it is cleared") {
  void* more = nullptr;
  hr_sim_set_memory_limit(0, 0);
  CHECK(gpu.allocate(0, 1, more).code == Status::Code::out_of_memory);
  CHECK(gpu.pending_error().ok());
  hr_sim_fail("cudaMalloc", 719, 0, 1);
  CHECK(gpu.allocate(0, 1, more).code == Status::Code::failed);
  hr_sim_leave_pending(2);
  CHECK(gpu.pending_error().code == Status::Code::failed);
  CHECK(gpu.pending_error().ok());
}

TEST_CASE_FIXTURE(Gpu, "a launch that CUDA refuses is an error, and an empty one is not made") {
  const Kernel kernel = load("probe<1>");
  const std::array<void*, 3> call{};
  CHECK_THROWS_WITH_AS(launch(kernel, {{1}, {1025}}, call),
                       Contains("cudaLaunchKernel: invalid configuration"), Error);
  CHECK(gpu.pending_error().ok());
  launch(kernel, grid_for(0), call);
  CHECK(hr_sim_calls("cudaLaunchKernel") == 1);
}

TEST_CASE_FIXTURE(Gpu, "a grid has a thread for each item, up to what a 32-bit index allows") {
  CHECK(grid_for(256).blocks.x == 1);
  CHECK(grid_for(257).blocks.x == 2);
  const Grid largest = grid_for(std::numeric_limits<std::int64_t>::max(), 32);
  CHECK(largest.blocks.x > 2);
  CHECK(std::int64_t{largest.blocks.x} * largest.threads.x < 1 << 24);
}

TEST_CASE_FIXTURE(Gpu, "work for one device, on any thread, makes no context on another") {
  hr_sim_reset();
  std::thread([&] { CHECK(gpu.synchronize_device(1).ok()); }).join();
  std::thread([&] {
    void* pinned = nullptr;
    CHECK(gpu.allocate_pinned(8, pinned).ok());
    CHECK(gpu.free_pinned(pinned).ok());
  }).join();
  CHECK(hr_sim_used(1));
  CHECK(!hr_sim_used(0));
}

TEST_CASE_FIXTURE(Gpu, "a forked child is told why it has no GPU") {
  CHECK(status_of_child([] {
          return device_count() == 0 && why_unavailable().find("'spawn'") != std::string::npos ? 0
                                                                                               : 1;
        }) == 0);
  CHECK(device_count() == 2);
}

TEST_CASE_FIXTURE(Gpu, "a kernel that does not compile is refused with the compiler's words") {
  CHECK_THROWS_WITH_AS(load("absent<1>"), Contains("was not declared"), Error);
}

TEST_CASE_FIXTURE(Gpu, "a kernel is compiled again only if its file in the cache is damaged") {
  namespace fs = std::filesystem;
  const std::string usual = std::getenv("HEADRACE_KERNEL_CACHE");
  const fs::path folder = usual + "-" + std::to_string(::getpid());
  const auto compiles = [&](const fs::path& cache) {
    ::setenv("HEADRACE_KERNEL_CACHE", cache.c_str(), 1);
    hr_sim_reset();
    load("probe<1>");
    return hr_sim_calls("nvrtcCompileProgram") == 1;
  };
  CHECK(compiles(folder));
  CHECK(!compiles(folder));
  const fs::path entry = *fs::directory_iterator(folder);
  fs::resize_file(entry, fs::file_size(entry) - 1);
  CHECK(compiles(folder));
  CHECK(!compiles(folder));
  CHECK(compiles(entry / "cannot be made"));
  fs::remove_all(folder);
  ::setenv("HEADRACE_KERNEL_CACHE", usual.c_str(), 1);
}

}  // namespace
}  // namespace hr::cuda
