/// A process group's calls as NCCL's. The communicator does not block, so that it can be aborted
/// at any point: this thread polls it, and then the stream.
#include "tensor_engine/distributed/transport.h"

#include <nccl.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "plugins/cuda/calls.h"

#define HR_NCCL(function) HR_SYMBOL("libnccl.so.2", function)

namespace hr::nccl_plugin {
namespace {

using cuda::find_symbol;
using distributed::Call;
using distributed::ReduceOp;
using Kind = distributed::Signature::Kind;

using Clock = std::chrono::steady_clock;

/// The first with communicators that do not block.
constexpr int kOldestVersion = NCCL_VERSION(2, 14, 3);

/// For what this rank has sent to leave it, when it closes.
constexpr std::chrono::seconds kFlushTime(5);

/// What to reduce an element as, and how many of that it is.
std::pair<ncclDataType_t, std::size_t> type_of(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8:
      return {ncclUint8, 1};
    case DType::int8:
      return {ncclInt8, 1};
    case DType::int32:
      return {ncclInt32, 1};
    case DType::int64:
      return {ncclInt64, 1};
    case DType::float16:
      return {ncclFloat16, 1};
    case DType::bfloat16:
      return {ncclBfloat16, 1};
    case DType::float32:
      return {ncclFloat32, 1};
    case DType::float64:
      return {ncclFloat64, 1};
    case DType::complex64:
      return {ncclFloat32, 2};
    case DType::complex128:
      return {ncclFloat64, 2};
    default:
      throw std::invalid_argument("NCCL cannot reduce this dtype");
  }
}

ncclRedOp_t op_of(const Call& call) {
  switch (call.op) {
    case ReduceOp::sum:
      // A sum of bytes would be no bool.
      return call.dtype == DType::boolean ? ncclMax : ncclSum;
    case ReduceOp::avg:
      return ncclAvg;
    case ReduceOp::product:
      return ncclProd;
    case ReduceOp::min:
      return ncclMin;
    case ReduceOp::max:
      return ncclMax;
    default:
      throw std::invalid_argument("NCCL has no bitwise ops");
  }
}

class Nccl final : public distributed::Transport {
 public:
  explicit Nccl(distributed::TransportOptions options) : options_(std::move(options)) {
    int version = 0;
    accept(HR_NCCL(ncclGetVersion)(&version));
    if (version < kOldestVersion) {
      throw std::runtime_error(
          "collectives on a GPU need NCCL 2.14.3 or later, and found version " +
          std::to_string(version));
    }
  }
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;
  ~Nccl() override { close(); }

  int run(const Call& call) override {
    const std::lock_guard lock(mutex_);
    try {
      check_not_aborted();
      if (communicator_ == nullptr) {
        connect();
      }
      auto* const stream = static_cast<cudaStream_t>(call.stream);
      // The work is on the stream only when the communicator has settled.
      settle(enqueue(call, stream));
      poll([&] { return !is_in_progress() && call.is_stream_idle(); });
      return call.peer;
    } catch (const std::exception&) {
      is_aborted_ = true;
      release();
      throw;
    }
  }

  void abort() override { is_aborted_ = true; }

  void close() override {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && communicator_ != nullptr && !is_aborted_ && flush()) {
      HR_NCCL(ncclCommDestroy)(std::exchange(communicator_, nullptr));
    }
    is_aborted_ = true;
    // A call that is still running releases it.
    if (lock) {
      release();
    }
  }

 private:
  void connect() {
    ncclUniqueId id{};
    if (options_.rank == 0) {
      accept(HR_NCCL(ncclGetUniqueId)(&id));
      for (int rank = 1; rank < options_.size; ++rank) {
        options_.courier->post(rank, {id.internal, sizeof id.internal});
      }
    } else {
      options_.courier->collect(0).copy(id.internal, sizeof id.internal);
    }
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    settle(
        HR_NCCL(ncclCommInitRankConfig)(&communicator_, options_.size, id, options_.rank, &config));
  }

  ncclResult_t enqueue(const Call& call, cudaStream_t stream) const {
    const std::size_t bytes = call.count * call.item_size;
    switch (call.kind) {
      case Kind::broadcast:
        return HR_NCCL(ncclBroadcast)(call.output, call.output, bytes, ncclUint8, call.peer,
                                      communicator_, stream);
      case Kind::all_gather:
        return HR_NCCL(ncclAllGather)(call.input, call.output, bytes, ncclUint8, communicator_,
                                      stream);
      case Kind::send:
        return HR_NCCL(ncclSend)(call.output, bytes, ncclUint8, call.peer, communicator_, stream);
      case Kind::recv:
        return HR_NCCL(ncclRecv)(call.output, bytes, ncclUint8, call.peer, communicator_, stream);
      case Kind::all_reduce: {
        const auto [type, each] = type_of(call.dtype);
        return HR_NCCL(ncclAllReduce)(call.output, call.output, call.count * each, type,
                                      op_of(call), communicator_, stream);
      }
      case Kind::reduce_scatter: {
        const auto [type, each] = type_of(call.dtype);
        return HR_NCCL(ncclReduceScatter)(call.input, call.output, call.count * each, type,
                                          op_of(call), communicator_, stream);
      }
      default:
        throw std::invalid_argument("this call is not one for NCCL");
    }
  }

  void accept(ncclResult_t result) const {
    if (result != ncclSuccess && result != ncclInProgress) {
      throw std::runtime_error(std::string("NCCL: ") + HR_NCCL(ncclGetErrorString)(result) + ": " +
                               HR_NCCL(ncclGetLastError)(communicator_));
    }
  }

  bool is_in_progress() const {
    ncclResult_t state = ncclSuccess;
    accept(HR_NCCL(ncclCommGetAsyncError)(communicator_, &state));
    accept(state);
    return state == ncclInProgress;
  }

  void settle(ncclResult_t result) const {
    accept(result);
    poll([this] { return !is_in_progress(); });
  }

  /// Most calls are done within the time that it spins.
  template <class IsDone>
  void poll(IsDone is_done) const {
    using namespace std::chrono_literals;
    const Clock::time_point started = Clock::now();
    while (!is_done()) {
      check_not_aborted();
      if (Clock::now() - started < 2ms) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(50us);
      }
    }
  }

  void check_not_aborted() const {
    if (is_aborted_) {
      throw std::runtime_error("the call was aborted");
    }
  }

  /// A call's last bytes may still be with NCCL's network thread when its kernel has ended.
  bool flush() const {
    const Clock::time_point deadline = Clock::now() + kFlushTime;
    try {
      accept(HR_NCCL(ncclCommFinalize)(communicator_));
      poll([&] { return !is_in_progress() || Clock::now() > deadline; });
      return !is_in_progress();
    } catch (const std::exception&) {
      return false;
    }
  }

  /// Unlike ncclCommDestroy, this waits for no other rank.
  void release() {
    if (communicator_ != nullptr) {
      HR_NCCL(ncclCommAbort)(std::exchange(communicator_, nullptr));
    }
  }

  distributed::TransportOptions options_;
  std::mutex mutex_;
  ncclComm_t communicator_ = nullptr;
  std::atomic<bool> is_aborted_ = false;
};

}  // namespace
}  // namespace hr::nccl_plugin

extern "C" [[gnu::visibility("default")]] hr::distributed::Transport* headrace_transport(
    const hr::distributed::TransportOptions& options) {
  return new hr::nccl_plugin::Nccl(options);
}
