/// The lives of autograd contexts. One spreads with the requests that are made in it, and its
/// release follows the same ways.
#include <fmt/core.h>

#include <utility>

#include "tensor_engine/distributed/rpc/core.h"

namespace hr::distributed::rpc {

std::shared_ptr<Context> Passes::enter(Id context) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Context>& found = contexts_[context];
  if (!found) {
    found = std::make_shared<Context>(&core_, context);
  }
  return found;
}

std::shared_ptr<Context> Passes::context_of(Id context) {
  core_.check_open();
  const std::lock_guard lock(mutex_);
  const auto found = contexts_.find(context);
  if (found == contexts_.end()) {
    throw Error(
        fmt::format("{} has no autograd context {}: it has ended, or none of its calls came",
                    core_.mesh.describe(core_.options.rank), context));
  }
  return found->second;
}

void Passes::reached(Context& context, int worker) {
  std::unique_lock lock(mutex_);
  context.reached.insert(worker);
  if (context.released) {
    lock.unlock();
    core_.note(worker, Kind::release, {context.id});
  }
}

void Passes::release(Id context) {
  std::unique_lock lock(mutex_);
  auto node = contexts_.extract(context);
  if (!node) {
    return;
  }
  node.mapped()->released = true;
  std::set<int> reached = node.mapped()->reached;
  std::vector<Tensor> roots;
  for (const Id send : node.mapped()->sends) {
    roots.push_back(std::move(sends_.extract(send).mapped()));
  }
  lock.unlock();
  // A lost worker may have been the only way to some.
  if (maker_of(context) == core_.options.rank && core_.has_losses()) {
    for (int worker = 0; worker < core_.options.world_size; ++worker) {
      reached.insert(worker);
    }
  }
  for (const int worker : reached) {
    core_.note(worker, Kind::release, {context});
  }
  core_.pool.post(Pool::kUrgent, [gone = std::move(node.mapped()), roots = std::move(roots)] {});
}

std::pair<std::size_t, std::size_t> Passes::sizes() {
  const std::lock_guard lock(mutex_);
  return {contexts_.size(), passes_.size()};
}

AutogradContext::AutogradContext(Worker worker)
    : worker_(std::move(worker)), id_(worker_.core()->next_id()) {
  worker_.core()->check_open();
  if (ambient().context) {
    throw Error(fmt::format("this thread is in autograd context {} already, and they do not nest",
                            ambient().context->id));
  }
  ambient().context = worker_.core()->passes.enter(id_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): a note of a few numbers can always be sent
AutogradContext::~AutogradContext() {
  if (ambient().context && ambient().context->id == id_) {
    ambient().context = nullptr;
  }
  if (!worker_.core()->is_inherited()) {
    worker_.core()->passes.release(id_);
  }
}

}  // namespace hr::distributed::rpc
