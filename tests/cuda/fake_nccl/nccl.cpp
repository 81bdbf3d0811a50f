/// Stands in for NCCL on the simulated GPUs. The ranks exchange files in $FAKE_NCCL_FOLDER.
///
/// It does the least that a communicator which does not block promises: a call reaches its stream
/// only when it is polled after all ranks have made it, and another call before that is an error.
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "tests/cuda/simulator/control.h"

namespace {

namespace fs = std::filesystem;
using Parts = std::vector<std::string>;

struct Exchange {
  std::vector<int> ranks;
  const void* input = nullptr;
  std::size_t bytes = 0;
  void* output = nullptr;

  /// What to write to `output`, given the input of each of `ranks`.
  std::function<std::string(const Parts&)> result;
  cudaStream_t stream = nullptr;
  std::string stem;
  int own = 0;

  std::string file(int rank, const char* kind) const { return stem + std::to_string(rank) + kind; }
};

void reach(const void* start, std::size_t bytes) {
  if (bytes > 0 && !hr_sim_reach(start, bytes)) {
    std::abort();
  }
}

void run_on_stream(void* argument) {
  const std::unique_ptr<Exchange> call(static_cast<Exchange*>(argument));
  reach(call->input, call->bytes);
  std::ofstream(call->file(call->own, ".part"))
      << std::string_view(static_cast<const char*>(call->input), call->bytes);
  fs::rename(call->file(call->own, ".part"), call->file(call->own, ".data"));
  Parts parts;
  for (const int rank : call->ranks) {
    while (!fs::exists(call->file(rank, ".data"))) {
      ::usleep(200);
    }
    std::ostringstream bytes;
    bytes << std::ifstream(call->file(rank, ".data")).rdbuf();
    parts.push_back(bytes.str());
  }
  const std::string result = call->result(parts);
  reach(call->output, result.size());
  result.copy(static_cast<char*>(call->output), result.size());
}

template <class T>
std::string sum_of(const Parts& parts, ncclRedOp_t op) {
  std::string result = parts[0];
  for (std::size_t i = 0; i < result.size() / sizeof(T); ++i) {
    T total = 0;
    for (const std::string& part : parts) {
      total += reinterpret_cast<const T*>(part.data())[i];
    }
    reinterpret_cast<T*>(result.data())[i] = op == ncclAvg ? total / T(parts.size()) : total;
  }
  return result;
}

struct Type {
  std::size_t size;
  std::string (*sum)(const Parts&, ncclRedOp_t);
};

const std::map<ncclDataType_t, Type> kTypes = {
    {ncclUint8, {1, sum_of<std::uint8_t>}}, {ncclInt64, {8, sum_of<std::int64_t>}},
    {ncclFloat16, {2, sum_of<_Float16>}},   {ncclFloat32, {4, sum_of<float>}},
    {ncclFloat64, {8, sum_of<double>}},
};

}  // namespace

struct ncclComm {
  /// With no `ranks` it is a collective.
  ncclResult_t start(Exchange call) {
    if (pending) {
      return ncclInvalidUsage;
    }
    std::string channel = "all";
    if (call.ranks.empty()) {
      call.ranks.resize(size);
      std::iota(call.ranks.begin(), call.ranks.end(), 0);
    } else {
      channel = std::to_string(call.ranks[0]) + "to" + std::to_string(call.ranks[1]);
    }
    call.stem = id + "-" + channel + "-" + std::to_string(++calls[channel]) + "-";
    call.own = rank;
    std::ofstream(call.file(rank, ".made")).close();
    pending = std::make_unique<Exchange>(std::move(call));
    return ncclInProgress;
  }

  std::string id;
  int size = 0;
  int rank = 0;
  std::map<std::string, int> calls;
  std::unique_ptr<Exchange> pending;
};

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*result*/) {
  return "invalid usage";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return "the fake only sums and averages, and takes one call at a time";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  static int made = 0;
  *uniqueId = {};
  (std::to_string(::getpid()) + "." + std::to_string(++made)).copy(uniqueId->internal, 64);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t* config) {
  *comm = new ncclComm{fs::path(std::getenv("FAKE_NCCL_FOLDER")) / commId.internal, nranks, rank};
  return config->blocking == 0 ? (*comm)->start({}) : ncclInvalidUsage;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  *asyncError = comm->pending ? ncclInProgress : ncclSuccess;
  const auto has_made_it = [&](int rank) { return fs::exists(comm->pending->file(rank, ".made")); };
  if (comm->pending && std::ranges::all_of(comm->pending->ranks, has_made_it)) {
    if (auto* const stream = comm->pending->stream) {
      hr_sim_enqueue(0, stream, run_on_stream, comm->pending.release());
    }
    comm->pending.reset();
  }
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return comm->start({});
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return ncclCommAbort(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  const auto roots = [=](const Parts& parts) { return parts.at(root); };
  return comm->start({{}, sendbuff, count * kTypes.at(datatype).size, recvbuff, roots, stream});
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  const auto all = [](const Parts& parts) {
    return std::accumulate(parts.begin(), parts.end(), std::string());
  };
  return comm->start({{}, sendbuff, sendcount * kTypes.at(datatype).size, recvbuff, all, stream});
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  if (op != ncclSum && op != ncclAvg) {
    return ncclInvalidUsage;
  }
  const Type type = kTypes.at(datatype);
  const auto sum = [=](const Parts& parts) { return type.sum(parts, op); };
  return comm->start({{}, sendbuff, count * type.size, recvbuff, sum, stream});
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  const Type type = kTypes.at(datatype);
  const std::size_t bytes = recvcount * type.size;
  const auto share = [=](const Parts& parts) {
    return type.sum(parts, op).substr(comm->rank * bytes, bytes);
  };
  return comm->start({{}, sendbuff, bytes * comm->size, recvbuff, share, stream});
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  const auto nothing = [](const Parts&) { return std::string(); };
  const std::size_t bytes = count * kTypes.at(datatype).size;
  return comm->start({{comm->rank, peer}, sendbuff, bytes, nullptr, nothing, stream});
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  const std::size_t bytes = count * kTypes.at(datatype).size;
  const auto senders = [=](const Parts& parts) { return parts[0].substr(0, bytes); };
  return comm->start({{peer, comm->rank}, nullptr, 0, recvbuff, senders, stream});
}
