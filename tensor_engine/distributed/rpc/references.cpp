#include "tensor_engine/distributed/rpc/references.h"

#include <fmt/core.h>

#include <utility>

#include "tensor_engine/distributed/rpc/core.h"

namespace hr::distributed::rpc {

// NOLINTNEXTLINE(bugprone-exception-escape): a note of a few numbers can always be sent
Holding::~Holding() {
  if (!core->is_inherited()) {
    core->references.tell(owner, Kind::dropped, id, 0);
  }
}

References::References(Core& core)
    : core_(core), ledger_(core.options.rank, core.options.world_size) {}

Value References::adopt(int owner, Id id, int from) {
  tell(owner, Kind::got, id, from);
  return std::make_shared<Holding>(core_.shared_from_this(), owner, id);
}

void References::check_own(const Reference& reference) const {
  const auto* holding = dynamic_cast<const Holding*>(&reference);
  if (holding == nullptr || holding->core.get() != &core_) {
    throw TypeError("cannot send an RRef of another job, or of one that has been shut down");
  }
}

void References::tell(int owner, Kind kind, Id id, int other) {
  if (owner == core_.options.rank) {
    hear(owner, kind, id, other);
  } else {
    core_.note(owner, kind, {id, other});
  }
}

void References::hear(int from, Kind kind, Id id, int other) {
  std::unique_lock lock(mutex_);
  if (kind == Kind::remote) {
    ledger_.made(id, from);
  } else if (kind == Kind::lent) {
    ledger_.lent(id, from, other);
  } else if (kind == Kind::got) {
    ledger_.got(id, other, from);
  } else if (kind == Kind::dropped) {
    ledger_.dropped(id, from);
  } else {
    ledger_.lost(other, from);
  }
  const Ledger::Verdicts verdicts = ledger_.take();
  std::vector<std::pair<int, Promise<Value>>> orphans;
  std::vector<Promise<Value>> freed;
  orphans.reserve(verdicts.orphaned.size());
  for (const Id each : verdicts.orphaned) {
    orphans.emplace_back(maker_of(each), values_[each]);
  }
  for (const Id each : verdicts.freed) {
    if (auto node = values_.extract(each)) {
      freed.push_back(std::move(node.mapped()));
    }
  }
  lock.unlock();
  for (auto& [maker, promise] : orphans) {
    const DistError error(
        fmt::format("the value of an RRef was never made, since {} was lost first",
                    core_.mesh.describe(maker)));
    core_.pool.post(Pool::kUrgent, [error, promise = std::move(promise)] {
      promise.set_error(std::make_exception_ptr(error));
    });
  }
  if (!freed.empty()) {
    core_.pool.post(Pool::kUrgent, [freed = std::move(freed)] {});
  }
}

Promise<Value> References::make(Id id, int by) {
  std::unique_lock lock(mutex_);
  Promise<Value> promise = values_[id];
  lock.unlock();
  hear(by, Kind::remote, id, 0);
  return promise;
}

Future<Value> References::value_of(Id id) {
  const std::lock_guard lock(mutex_);
  return values_[id].future();
}

void References::serve_fetch(const Asker& asker, Id id) {
  core_.serve(asker, [core = core_.shared_from_this(), asker, value = value_of(id)] {
    value.on_done([core, asker](const Future<Value>& done) {
      core->answer(asker, [&] { return List{done.value()}; });
    });
  });
}

std::size_t References::size() {
  const std::lock_guard lock(mutex_);
  return values_.size();
}

void References::clear() {
  std::unique_lock lock(mutex_);
  const auto values = std::exchange(values_, {});
  lock.unlock();
  for (const auto& [id, promise] : values) {
    promise.set_error(std::make_exception_ptr(
        DistError("the value of an RRef was never made, since RPC was shut down first")));
  }
}

RRef::RRef(const Value& value)
    : holding_(value.kind() == Value::Kind::object
                   ? std::dynamic_pointer_cast<const Holding>(value.as_object())
                   : nullptr) {
  if (!holding_) {
    throw TypeError("expected an RRef, not " + value.describe());
  }
}

RRef::operator Value() const {
  return holding_;
}

WorkerInfo RRef::owner() const {
  return Worker(holding_->core).info(holding_->owner);
}

bool RRef::is_owner() const {
  return holding_->owner == holding_->core->options.rank;
}

Value RRef::to_here(Timeout timeout) const {
  Core& core = *holding_->core;
  core.check_open();
  const Seconds allowed = core.checked(timeout);
  const Deadline deadline = deadline_in(allowed);
  const auto await = [&](const auto& future) -> const auto& {
    if (!future.wait_until(deadline)) {
      throw DistError(fmt::format("to_here timed out: {} did not give the value within {:g} s",
                                  core.mesh.describe(holding_->owner), allowed.count()));
    }
    return future.value();
  };
  if (holding_->making) {
    await(holding_->making);
  }
  if (is_owner()) {
    return await(core.references.value_of(holding_->id));
  }
  return await(core.request(holding_->owner, {Kind::fetch, {holding_->id}},
                            {"to_here", allowed, true}))
      .at(0);
}

Value RRef::local_value(Timeout timeout) const {
  Core& core = *holding_->core;
  core.check_open();
  if (!is_owner()) {
    throw Error(fmt::format("local_value is for the owner of an RRef, which is {}. Use to_here.",
                            core.mesh.describe(holding_->owner)));
  }
  return to_here(timeout);
}

RRef Worker::keep(Value value) const {
  core_->check_open();
  const Id id = core_->next_id();
  core_->references.make(id, core_->options.rank).set_value(std::move(value));
  return RRef(std::make_shared<Holding>(core_, core_->options.rank, id));
}

}  // namespace hr::distributed::rpc
