/// What the CUDA plugin offers, in plain types. It is a thin layer: it keeps no cache of memory,
/// and has no notion of a current stream. Any thread may call it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hr::cuda {

inline constexpr int kMaxDevices = 16;

struct [[nodiscard]] Status {
  /// `unsupported`: a library has no routine for a valid call, and has done nothing.
  enum class Code : std::uint8_t { ok, not_ready, out_of_memory, unsupported, failed };

  Code code = Code::ok;

  /// Names the call and the cause. It lasts until this thread's next call to the plugin.
  const char* message = "";

  bool ok() const { return code == Code::ok; }
};

/// `handle` is a cudaStream_t. Null is the device's default stream.
struct RawStream {
  int device = 0;
  void* handle = nullptr;

  friend bool operator==(const RawStream&, const RawStream&) = default;
};

/// `handle` is a cudaEvent_t, which only the streams of `device` can record.
struct RawEvent {
  int device = 0;
  void* handle = nullptr;
};

struct Properties {
  char name[256];
  int major;
  int minor;
  int multiprocessors;
  int threads_per_multiprocessor;
  std::size_t total_memory;
  std::size_t shared_memory_per_block;
};

struct EventOptions {
  bool timing = false;

  /// A thread that waits for it sleeps, and does not spin.
  bool blocking = false;
};

enum class Direction : std::uint8_t { to_device, to_host, within_device };

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

struct Grid {
  Extent blocks;
  Extent threads;

  /// For `dynamic_shared`. With a kernel's own, it may come to 48 KiB.
  unsigned shared_bytes = 0;
};

struct SourceFile {
  const char* path;
  const char* text;
};

/// One instance of a kernel: `name` is a C++ expression, read at the end of `text`.
struct Source {
  const char* text;
  const char* name;
  std::span<const SourceFile> headers;
};

/// A stable sort of pairs, in ascending order of the low `bits` bits of their unsigned keys.
struct RadixSort {
  int bits;
  std::int64_t count;
  const std::uint64_t* keys;
  std::uint64_t* sorted_keys;
  const std::uint64_t* values;
  std::uint64_t* sorted_values;
};

/// See libraries/abi.h.
class Libraries;

/// A call that fails reports its error once, and leaves none pending. A call leaves the thread's
/// device in CUDA as it was, since another library in the process may rely on it.
class Runtime {
 public:
  /// Fails, and says why, if there is no driver or no GPU.
  virtual Status device_count(int& count) = 0;
  virtual Status properties(int device, Properties& properties) = 0;
  virtual Status memory_info(int device, std::size_t& free, std::size_t& total) = 0;

  /// No call needs it, but those for this device then have nothing to switch.
  virtual Status set_device(int device) = 0;

  /// Takes the error that other work left pending. Whatever it was, its code is `failed`.
  virtual Status pending_error() = 0;
  virtual Status synchronize_device(int device) = 0;

  /// Aligned to 256 bytes at least. Freeing waits for the device's work.
  virtual Status allocate(int device, std::size_t size, void*& memory) = 0;
  virtual Status free(int device, void* memory) = 0;

  /// Pinned for every device, and kernels reach it by the same address.
  virtual Status allocate_pinned(std::size_t size, void*& memory) = 0;
  virtual Status free_pinned(void* memory) = 0;

  /// Pins memory that exists, for copies. Ranges may not overlap.
  virtual Status register_host(void* memory, std::size_t size) = 0;
  virtual Status unregister_host(void* memory) = 0;

  /// Whoever pinned it.
  virtual Status is_pinned(const void* memory, bool& pinned) = 0;

  /// It is not ordered with the default stream. A lower priority runs sooner, and 0 is the usual.
  virtual Status create_stream(int device, int priority, RawStream& stream) = 0;
  virtual Status destroy_stream(RawStream stream) = 0;

  /// Both `query` calls give `not_ready` while there is work to wait for.
  virtual Status query_stream(RawStream stream) = 0;
  virtual Status synchronize_stream(RawStream stream) = 0;

  virtual Status create_event(int device, EventOptions options, RawEvent& event) = 0;
  virtual Status destroy_event(RawEvent event) = 0;
  virtual Status record_event(RawEvent event, RawStream stream) = 0;
  virtual Status query_event(RawEvent event) = 0;
  virtual Status synchronize_event(RawEvent event) = 0;

  /// Later work on `stream` waits for what `event`, of any device, has recorded by now.
  virtual Status wait_event(RawStream stream, RawEvent event) = 0;
  virtual Status elapsed_time(RawEvent start, RawEvent end, float& milliseconds) = 0;

  /// In the stream's order. Host memory that is not pinned has been read or written when this
  /// returns; pinned memory may not have been.
  virtual Status copy(void* to, const void* from, std::size_t size, Direction direction,
                      RawStream stream) = 0;
  virtual Status copy_peer(void* to, int to_device, const void* from, int from_device,
                           std::size_t size, RawStream stream) = 0;

  /// Lets `device` reach the memory of `peer`, if it can, which makes copies faster.
  virtual Status enable_peer_access(int device, int peer, bool& enabled) = 0;
  virtual Status set_bytes(void* memory, int byte, std::size_t size, RawStream stream) = 0;

  /// Compiles into the disk cache, for an architecture such as 80. It needs no GPU.
  virtual Status compile(const Source& source, int architecture) = 0;

  /// Compiles for `device`, or reads the disk cache. The kernel lasts as long as the process.
  virtual Status load(const Source& source, int device, void*& kernel) = 0;

  /// `argument` points to the kernel's one parameter, which is copied.
  virtual Status launch(void* kernel, const Grid& grid, const void* argument, RawStream stream) = 0;

  /// With no `scratch`, it only sets `scratch_size`.
  virtual Status sort(const RadixSort& sort, void* scratch, std::size_t& scratch_size,
                      RawStream stream) = 0;

  virtual Libraries& libraries() = 0;

 protected:
  ~Runtime() = default;
};

/// The plugin's one symbol. Its number changes with the interfaces.
inline constexpr const char* kEntryName = "headrace_cuda_2";
using Entry = Runtime*();

}  // namespace hr::cuda
