/// What a process group asks of Gloo or NCCL, which live in plugins. Ranks are the group's own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "tensor_engine/core/dtype.h"

namespace hr::distributed {

enum class ReduceOp : std::uint8_t { sum, avg, product, min, max, band, bor, bxor };

/// Of a `recv`, in place of a rank.
inline constexpr int kAnyRank = -1;

/// What the ranks that take part in a call must agree on.
struct Signature {
  enum class Kind : std::uint8_t {
    connect,
    barrier,
    broadcast,
    all_reduce,
    all_gather,
    reduce_scatter,
    send,
    recv,
  };

  Kind kind{};
  DType dtype{};
  ReduceOp op{};
  bool on_gpu = false;

  /// The root of a broadcast, or the other end of a `send` or `recv`.
  int peer = 0;

  /// Elements: of one rank's part, where there are parts.
  std::uint64_t count = 0;

  bool is_collective() const { return kind < Kind::send; }
};

struct Call : Signature {
  /// A message's tag. That of a collective differs from those of the calls around it, and between
  /// ranks that disagree about it.
  std::uint32_t tag = 0;
  std::size_t item_size = 1;

  /// One of the two holds a part for each rank, in `all_gather` and `reduce_scatter`. Other calls
  /// work in `output` alone.
  void* input = nullptr;
  void* output = nullptr;

  /// For Gloo: `(result, a, b, count)`, and as much spare memory as a `reduce_scatter` has input.
  std::function<void(void*, const void*, const void*, std::size_t)> combine;
  void* spare = nullptr;

  /// For Gloo: called when a message has taken its place in the order, before it is waited for.
  std::function<void()> posted;

  /// For NCCL: a cudaStream_t of the thread's current GPU, and whether all its work is done.
  void* stream = nullptr;
  std::function<bool()> is_stream_idle;
};

/// Carries addresses between the ranks while a transport connects.
class Courier {
 public:
  virtual ~Courier() = default;
  virtual void post(int to, const std::string& bytes) = 0;

  /// The next of what `from` has posted to this rank. Throws once the group has failed.
  virtual std::string collect(int from) = 0;
};

/// A `recv` met a message that does not fit its tensor.
struct WrongMessage {
  int sender = 0;
  Signature sent;
};

class Transport {
 public:
  virtual ~Transport() = default;

  /// Blocks until the call is done, and gives the sender if it is a `recv`. It keeps no deadline.
  /// Throws std::exception or WrongMessage, and then touches the call's memory no more.
  virtual int run(const Call& call) = 0;

  /// Makes `run` throw soon, now and from now on. Any thread may call it, and it does not block.
  virtual void abort() = 0;

  /// Closes the connections, without dropping what was sent.
  virtual void close() = 0;
};

struct TransportOptions {
  int rank = 0;
  int size = 1;

  /// This machine's numeric address, to listen on.
  std::string host;

  /// How long a rank that has given its address may take to connect.
  double connect_seconds = 0;

  /// It outlives the transport.
  Courier* courier = nullptr;
};

/// The entry `headrace_transport` of a plugin. The caller owns the result.
using MakeTransport = Transport*(const TransportOptions& options);

}  // namespace hr::distributed
