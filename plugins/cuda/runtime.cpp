/// The plugin's entry, and its layer over the CUDA runtime.

#include <cstring>

#include "plugins/cuda/calls.h"
#include "plugins/cuda/compiler.h"
#include "plugins/cuda/sort.h"

namespace hr::cuda {
namespace {

using cuda::native;

cudaEvent_t native(RawEvent event) {
  return static_cast<cudaEvent_t>(event.handle);
}

/// For a result that is an answer and not a failure, but that CUDA may remember as one.
bool is_expected(cudaError_t result, cudaError_t expected) {
  if (result == expected && cudaPeekAtLastError() == expected) {
    (void)cudaGetLastError();
  }
  return result == expected;
}

template <class Query>
Status poll(int device, const char* call, const Query& query) {
  bool waiting = false;
  const Status status = attempt(device, [&] {
    const cudaError_t result = query();
    waiting = is_expected(result, cudaErrorNotReady);
    must(waiting ? cudaSuccess : result, call);
  });
  return waiting ? Status{Status::Code::not_ready, "the work is not finished"} : status;
}

template <class Work>
Status attempt_on_host(const Work& work) {
  return attempt([&] {
    join_any_device();
    work();
  });
}

bool lies_in_pinned(const void* memory) {
  cudaPointerAttributes attributes{};
  HR_CUDA(cudaPointerGetAttributes, &attributes, memory);
  return attributes.type == cudaMemoryTypeHost;
}

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  HR_CUDA(cudaDeviceGetAttribute, &value, which, device);
  return value;
}

dim3 native(Extent extent) {
  return {extent.x, extent.y, extent.z};
}

class CudaRuntime final : public Runtime {
 public:
  Status device_count(int& count) override {
    return attempt([&] {
      int driver = 0;
      HR_CUDA(cudaDriverGetVersion, &driver);
      if (driver == 0) {
        throw Failure("no NVIDIA driver is installed on this machine");
      }
      if (driver / 1000 < CUDART_VERSION / 1000) {
        throw Failure("NVIDIA's driver supports CUDA " + std::to_string(driver / 1000) +
                      ", and headrace was built for CUDA " + std::to_string(CUDART_VERSION / 1000) +
                      ". Install a newer driver");
      }
      HR_CUDA(cudaGetDeviceCount, &count);
    });
  }

  Status properties(int device, Properties& properties) override {
    return attempt([&] {
      cudaDeviceProp all{};
      HR_CUDA(cudaGetDeviceProperties, &all, device);
      properties = {.major = all.major,
                    .minor = all.minor,
                    .multiprocessors = all.multiProcessorCount,
                    .threads_per_multiprocessor = all.maxThreadsPerMultiProcessor,
                    .total_memory = all.totalGlobalMem,
                    .shared_memory_per_block = all.sharedMemPerBlock};
      std::memcpy(properties.name, all.name, sizeof properties.name - 1);
    });
  }

  Status memory_info(int device, std::size_t& free, std::size_t& total) override {
    return attempt(device, [&] { HR_CUDA(cudaMemGetInfo, &free, &total); });
  }

  Status set_device(int device) override {
    return attempt([&] { HR_CUDA(cudaSetDevice, device); });
  }

  Status pending_error() override {
    return attempt([] {
      if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        throw Failure(std::string("earlier work failed: ") + cudaGetErrorString(error));
      }
    });
  }

  Status synchronize_device(int device) override {
    return attempt(device, [] { HR_CUDA(cudaDeviceSynchronize); });
  }

  Status allocate(int device, std::size_t size, void*& memory) override {
    return attempt(device, [&] { HR_CUDA(cudaMalloc, &memory, size); });
  }

  Status free(int device, void* memory) override {
    return attempt(device, [&] { HR_CUDA(cudaFree, memory); });
  }

  Status allocate_pinned(std::size_t size, void*& memory) override {
    return attempt_on_host([&] {
      HR_CUDA(cudaHostAlloc, &memory, size, cudaHostAllocPortable | cudaHostAllocMapped);
    });
  }

  Status free_pinned(void* memory) override {
    return attempt_on_host([&] { HR_CUDA(cudaFreeHost, memory); });
  }

  Status register_host(void* memory, std::size_t size) override {
    return attempt_on_host(
        [&] { HR_CUDA(cudaHostRegister, memory, size, cudaHostRegisterPortable); });
  }

  Status unregister_host(void* memory) override {
    return attempt_on_host([&] { HR_CUDA(cudaHostUnregister, memory); });
  }

  Status is_pinned(const void* memory, bool& pinned) override {
    return attempt_on_host([&] { pinned = memory != nullptr && lies_in_pinned(memory); });
  }

  Status create_stream(int device, int priority, RawStream& stream) override {
    return attempt(device, [&] {
      cudaStream_t made = nullptr;
      HR_CUDA(cudaStreamCreateWithPriority, &made, cudaStreamNonBlocking, priority);
      stream = {device, made};
    });
  }

  Status destroy_stream(RawStream stream) override {
    return attempt(stream.device, [&] { HR_CUDA(cudaStreamDestroy, native(stream)); });
  }

  Status query_stream(RawStream stream) override {
    return poll(stream.device, "cudaStreamQuery", [&] { return cudaStreamQuery(native(stream)); });
  }

  Status synchronize_stream(RawStream stream) override {
    return attempt(stream.device, [&] { HR_CUDA(cudaStreamSynchronize, native(stream)); });
  }

  Status create_event(int device, EventOptions options, RawEvent& event) override {
    return attempt(device, [&] {
      cudaEvent_t made = nullptr;
      HR_CUDA(cudaEventCreateWithFlags, &made,
              (options.timing ? 0U : cudaEventDisableTiming) |
                  (options.blocking ? cudaEventBlockingSync : 0U));
      event = {device, made};
    });
  }

  Status destroy_event(RawEvent event) override {
    return attempt(event.device, [&] { HR_CUDA(cudaEventDestroy, native(event)); });
  }

  Status record_event(RawEvent event, RawStream stream) override {
    return attempt(stream.device, [&] { HR_CUDA(cudaEventRecord, native(event), native(stream)); });
  }

  Status query_event(RawEvent event) override {
    return poll(event.device, "cudaEventQuery", [&] { return cudaEventQuery(native(event)); });
  }

  Status synchronize_event(RawEvent event) override {
    return attempt(event.device, [&] { HR_CUDA(cudaEventSynchronize, native(event)); });
  }

  Status wait_event(RawStream stream, RawEvent event) override {
    return attempt(stream.device, [&] {
      HR_CUDA(cudaStreamWaitEvent, native(stream), native(event), cudaEventWaitDefault);
    });
  }

  Status elapsed_time(RawEvent start, RawEvent end, float& milliseconds) override {
    return attempt(start.device, [&] {
      HR_CUDA(cudaEventElapsedTime, &milliseconds, native(start), native(end));
    });
  }

  Status copy(void* to, const void* from, std::size_t size, Direction direction,
              RawStream stream) override {
    const cudaMemcpyKind kind = direction == Direction::to_device ? cudaMemcpyHostToDevice
                                : direction == Direction::to_host ? cudaMemcpyDeviceToHost
                                                                  : cudaMemcpyDeviceToDevice;
    return attempt(stream.device, [&] {
      HR_CUDA(cudaMemcpyAsync, to, from, size, kind, native(stream));
      // CUDA says only that such a copy "might be synchronous".
      if (direction == Direction::to_host && size > 0 && !lies_in_pinned(to)) {
        HR_CUDA(cudaStreamSynchronize, native(stream));
      }
    });
  }

  Status copy_peer(void* to, int to_device, const void* from, int from_device, std::size_t size,
                   RawStream stream) override {
    return attempt(stream.device, [&] {
      HR_CUDA(cudaMemcpyPeerAsync, to, to_device, from, from_device, size, native(stream));
    });
  }

  Status enable_peer_access(int device, int peer, bool& enabled) override {
    return attempt(device, [&] {
      int possible = 0;
      HR_CUDA(cudaDeviceCanAccessPeer, &possible, device, peer);
      enabled = false;
      if (possible == 0) {
        return;
      }
      const cudaError_t result = cudaDeviceEnablePeerAccess(peer, 0);
      if (!is_expected(result, cudaErrorTooManyPeers)) {
        must(is_expected(result, cudaErrorPeerAccessAlreadyEnabled) ? cudaSuccess : result,
             "cudaDeviceEnablePeerAccess");
        enabled = true;
      }
    });
  }

  Status set_bytes(void* memory, int byte, std::size_t size, RawStream stream) override {
    return attempt(stream.device,
                   [&] { HR_CUDA(cudaMemsetAsync, memory, byte, size, native(stream)); });
  }

  Status compile(const Source& source, int architecture) override {
    return attempt([&] { compile_kernel(source, architecture); });
  }

  Status load(const Source& source, int device, void*& kernel) override {
    return attempt(device, [&] {
      const Compiled compiled =
          compile_kernel(source, attribute(cudaDevAttrComputeCapabilityMajor, device) * 10 +
                                     attribute(cudaDevAttrComputeCapabilityMinor, device));
      // Without cudaLibraryBinaryIsPreserved, the driver keeps its own copy of the image.
      cudaLibrary_t library = nullptr;
      HR_CUDA(cudaLibraryLoadData, &library, compiled.image.data(), nullptr, nullptr, 0, nullptr,
              nullptr, 0);
      cudaKernel_t found = nullptr;
      HR_CUDA(cudaLibraryGetKernel, &found, library, compiled.symbol.c_str());
      kernel = found;
    });
  }

  Status launch(void* kernel, const Grid& grid, const void* argument, RawStream stream) override {
    return attempt(stream.device, [&] {
      void* arguments[] = {const_cast<void*>(argument)};
      HR_CUDA(cudaLaunchKernel, kernel, native(grid.blocks), native(grid.threads), arguments,
              grid.shared_bytes, native(stream));
    });
  }

  Status sort(const RadixSort& sort, void* scratch, std::size_t& scratch_size,
              RawStream stream) override {
    return attempt(stream.device,
                   [&] { HR_CUDA(radix_sort, sort, scratch, scratch_size, native(stream)); });
  }

  Libraries& libraries() override { return nvidia_libraries(); }
};

}  // namespace
}  // namespace hr::cuda

extern "C" [[gnu::visibility("default")]] hr::cuda::Runtime* headrace_cuda_2() {
  static hr::cuda::CudaRuntime runtime;
  return &runtime;
}
