/// The values that a worker keeps for others, and its holds on theirs.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "tensor_engine/distributed/future.h"
#include "tensor_engine/distributed/rpc/ledger.h"
#include "tensor_engine/distributed/rpc/message.h"

namespace hr::distributed::rpc {

class Core;
struct Asker;

/// What the owner counts as one reference. Its end is the `dropped`.
class Holding final : public Reference {
 public:
  Holding(std::shared_ptr<Core> core, int owner, Id id, Future<List> making = {})
      : Reference(owner, id), core(std::move(core)), making(std::move(making)) {}
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() override;

  const std::shared_ptr<Core> core;

  /// The answer to the `remote` that made it, if that had a timeout of its own.
  const Future<List> making;
};

class References {
 public:
  explicit References(Core& core);

  /// A reference that has arrived.
  Value adopt(int owner, Id id, int from);

  /// Throws TypeError for a reference of another job.
  void check_own(const Reference& reference) const;

  /// Gives one of the Ledger's notes to `owner`, and takes one. `other` is the rank in it.
  void tell(int owner, Kind kind, Id id, int other);
  void hear(int from, Kind kind, Id id, int other);

  /// Starts to keep a value, of which `by` is the first holder.
  Promise<Value> make(Id id, int by);

  /// Its request may still be under way.
  Future<Value> value_of(Id id);
  void serve_fetch(const Asker& asker, Id id);

  std::size_t size();
  void clear();

 private:
  Core& core_;

  /// No value is destroyed under it, since that may drop a reference.
  std::mutex mutex_;
  Ledger ledger_;
  std::unordered_map<Id, Promise<Value>> values_;
};

}  // namespace hr::distributed::rpc
