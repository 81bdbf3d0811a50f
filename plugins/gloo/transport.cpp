/// A process group's calls as Gloo's.
#include "tensor_engine/distributed/transport.h"

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/barrier.h>
#include <gloo/broadcast.h>

#include <atomic>
#include <cstring>
#include <vector>

#include "plugins/gloo/mesh.h"

namespace hr::gloo_plugin {
namespace {

using distributed::Call;
using Kind = distributed::Signature::Kind;

// Gloo's collectives have the slots whose top byte is below 9.
constexpr std::uint64_t kEnvelopeSlots = std::uint64_t{0x40} << 56;
constexpr std::uint64_t kContentSlots = std::uint64_t{0x41} << 56;

/// Goes before a message, since Gloo ends the process if one is longer than its buffer.
struct Envelope {
  distributed::Signature sent;
  std::uint64_t slot = 0;
};

/// Gloo takes the size of an element from a type.
struct AllReduce : gloo::AllreduceOptions {
  AllReduce(const std::shared_ptr<Mesh>& mesh, char* data, std::size_t count, std::size_t item_size)
      : AllreduceOptions(mesh) {
    setOutput(data, count * item_size);
    impl_.elements = count;
    impl_.elementSize = item_size;
  }
};

class Gloo final : public distributed::Transport {
 public:
  explicit Gloo(const distributed::TransportOptions& options)
      : mesh_(std::make_shared<Mesh>(options)), ranks_(options.size) {}

  int run(const Call& call) override {
    const std::size_t bytes = call.count * call.item_size;
    if (call.kind == Kind::connect) {
      mesh_->connect();
      // A rank that went on at once and left would break the others' connecting.
      barrier(call);
    } else if (call.kind == Kind::send) {
      send(call, bytes);
    } else if (call.kind == Kind::recv) {
      return recv(call, bytes);
    } else if (bytes == 0) {
      barrier(call);
    } else if (call.kind == Kind::broadcast) {
      gloo::BroadcastOptions options(mesh_);
      options.setOutput(static_cast<char*>(call.output), bytes);
      options.setRoot(call.peer);
      options.setTag(call.tag);
      gloo::broadcast(options);
    } else if (call.kind == Kind::all_gather) {
      all_gather(call, bytes);
    } else if (call.kind == Kind::reduce_scatter) {
      reduce_scatter(call, bytes);
    } else {
      all_reduce(call);
    }
    return 0;
  }

  void abort() override { mesh_->abort(); }
  void close() override { mesh_->close(); }

 private:
  void barrier(const Call& call) {
    gloo::BarrierOptions options(mesh_);
    options.setTag(call.tag);
    gloo::barrier(options);
  }

  void all_reduce(const Call& call) {
    AllReduce options(mesh_, static_cast<char*>(call.output), call.count, call.item_size);
    options.setReduceFunction(call.combine);
    options.setTag(call.tag);
    gloo::allreduce(options);
  }

  void all_gather(const Call& call, std::size_t bytes) {
    char* const output = static_cast<char*>(call.output);
    // The input may lie in the output.
    std::memmove(output + mesh_->rank * bytes, call.input, bytes);
    gloo::AllgatherOptions options(mesh_);
    options.setOutput(output, bytes * ranks_);
    options.setTag(call.tag);
    gloo::allgather(options);
  }

  /// Gloo's own has no form that can be aborted. This moves as few bytes.
  void reduce_scatter(const Call& call, std::size_t bytes) {
    char* const parts = static_cast<char*>(call.spare);
    gloo::AlltoallOptions options(mesh_);
    options.setInput(static_cast<char*>(call.input), bytes * ranks_);
    options.setOutput(parts, bytes * ranks_);
    options.setTag(call.tag);
    gloo::alltoall(options);
    std::memcpy(call.output, parts, bytes);
    for (std::size_t rank = 1; rank < ranks_; ++rank) {
      call.combine(call.output, call.output, parts + rank * bytes, call.count);
    }
  }

  void send(const Call& call, std::size_t bytes) {
    Envelope envelope{call, kContentSlots + ++sent_};
    const auto outside = mesh_->createUnboundBuffer(&envelope, sizeof envelope);
    const auto content = mesh_->createUnboundBuffer(call.output, bytes);
    content->send(call.peer, envelope.slot);
    outside->send(call.peer, kEnvelopeSlots + call.tag);
    call.posted();
    outside->waitSend();
    content->waitSend();
  }

  int recv(const Call& call, std::size_t bytes) {
    Envelope envelope;
    const auto outside = mesh_->createUnboundBuffer(&envelope, sizeof envelope);
    if (call.peer == distributed::kAnyRank) {
      std::vector<int> others;
      for (int rank = 0; rank < mesh_->size; ++rank) {
        if (rank != mesh_->rank) {
          others.push_back(rank);
        }
      }
      outside->recv(others, kEnvelopeSlots + call.tag);
    } else {
      outside->recv(call.peer, kEnvelopeSlots + call.tag);
    }
    call.posted();
    int sender = 0;
    outside->waitRecv(&sender);
    if (envelope.sent.count != call.count || envelope.sent.dtype != call.dtype) {
      throw distributed::WrongMessage{sender, envelope.sent};
    }
    const auto content = mesh_->createUnboundBuffer(call.output, bytes);
    content->recv(sender, envelope.slot);
    content->waitRecv();
    return sender;
  }

  std::shared_ptr<Mesh> mesh_;
  std::size_t ranks_;
  std::atomic<std::uint64_t> sent_ = 0;
};

}  // namespace
}  // namespace hr::gloo_plugin

extern "C" [[gnu::visibility("default")]] hr::distributed::Transport* headrace_transport(
    const hr::distributed::TransportOptions& options) {
  return new hr::gloo_plugin::Gloo(options);
}
