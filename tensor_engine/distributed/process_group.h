/// Processes that exchange tensors: on Gloo, and on NCCL for those of a GPU.
///
///   const ProcessGroup world = init_process_group();
///   world.all_reduce(gradient).wait();
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/distributed/future.h"
#include "tensor_engine/distributed/transport.h"

namespace hr::distributed {

class Job;

/// What carries a GPU's tensors: Gloo does so through the host. The CPU's always take Gloo.
enum class Backend : std::uint8_t { gloo, nccl };

struct GroupOptions {
  Backend backend = Backend::nccl;

  /// For joining, and then for each call, from when it is made.
  Seconds timeout = std::chrono::minutes(30);
};

/// A shared handle. All ranks must make the same collective calls in the same order. A call returns
/// at once, and its tensors must be left alone until its future is done; autograd does not see it.
/// Bad arguments throw at once. Any other failure is a DistError that names the rank to blame, and
/// fails every later call of the group too. Ranks in arguments and results are the group's own.
class ProcessGroup {
 public:
  int rank() const;
  int size() const;
  const GroupOptions& options() const;

  /// The job's rank of each member.
  const std::vector<int>& members() const;

  Future<Done> all_reduce(const Tensor& tensor, ReduceOp op = ReduceOp::sum) const;
  Future<Done> broadcast(const Tensor& tensor, int source) const;

  /// A list has a tensor for each rank, or is one tensor that holds their parts in a row.
  Future<Done> all_gather(const std::vector<Tensor>& outputs, const Tensor& input) const;
  Future<Done> reduce_scatter(const Tensor& output, const std::vector<Tensor>& inputs,
                              ReduceOp op = ReduceOp::sum) const;

  /// Done when all ranks have called it, and have finished their earlier collectives.
  Future<Done> barrier(std::optional<Seconds> timeout = {}) const;

  /// Messages with one sender, receiver and tag keep their order. `recv` gives the sender.
  Future<Done> send(const Tensor& tensor, int destination, int tag = 0) const;
  Future<int> recv(const Tensor& tensor, int source = kAnyRank, int tag = 0) const;

  /// A group of these ranks of the job, in rising order, which waits until all of them have called.
  /// Another rank gets nothing, and need not call.
  std::optional<ProcessGroup> new_group(std::vector<int> ranks, const GroupOptions& options) const;

  /// Leaves the group, as dropping the last handle does. Open calls get two seconds, and then fail.
  void destroy() const;

 private:
  friend ProcessGroup init_process_group(const GroupOptions&, const std::string&, int, int);
  class State;

  /// Dropping the last copy leaves the job.
  using Membership = std::shared_ptr<Job>;
  ProcessGroup(const Membership& job, std::vector<int> members, const GroupOptions& options);

  std::shared_ptr<State> state_;
};

/// The group of all ranks, once they have met. `init_method` is "env://", "tcp://HOST:PORT" or
/// "file:///PATH". A `rank` or `world_size` of -1 is that which torchrun, mpirun or Slurm gave.
ProcessGroup init_process_group(const GroupOptions& options = {},
                                const std::string& init_method = "env://", int rank = -1,
                                int world_size = -1);

}  // namespace hr::distributed
