/// Carries results from a worker process to the supervisor, with large tensors left where they
/// are, in shared slabs. A slab is leased with each result, and comes back with a later task.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "workers/channel.h"
#include "workers/slab_allocator.h"

namespace hr {

class Mapping;

/// The worker's end.
class ResultSender {
 public:
  Allocator& allocator() { return slabs_; }

  /// Queues `result` whole, or throws and queues none of it.
  void send(Channel& channel, const Value& result);

  /// Takes a `Say::give_back`.
  void take_back(const Value& leases);

 private:
  void announce(Channel& channel);
  void move_to_slab(std::vector<Tensor>& tensors);

  SlabAllocator slabs_{true};
  std::map<std::int64_t, std::shared_ptr<Storage>> leased_;
  std::int64_t last_lease_ = 0;
};

/// The supervisor's end. The tensors that it makes outlive it, and their worker.
class ResultReceiver {
 public:
  ResultReceiver();

  /// Takes a `Say::slab` or a `Say::attachments`.
  void note(const Message& message);

  /// Takes a `Say::result`.
  Value result(const Message& message);

  /// Queues a `Say::give_back` for the leases that have ended, if any have.
  void give_back(Channel& channel);

 private:
  struct Returns;

  std::shared_ptr<Storage> lease(std::int64_t number, std::int64_t slab, std::size_t size);

  std::map<std::int64_t, std::shared_ptr<Mapping>> slabs_;
  std::vector<Tensor> attachments_;
  std::shared_ptr<Returns> returns_;
};

}  // namespace hr
