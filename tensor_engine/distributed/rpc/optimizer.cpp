#include "tensor_engine/distributed/rpc/optimizer.h"

#include <map>
#include <unordered_map>
#include <utility>

#include "tensor_engine/distributed/rpc/core.h"

namespace hr::distributed::rpc {
namespace {

const char* const kStep = "headrace.optimizer_step";

class LocalOptimizer final : public Object {
 public:
  LocalOptimizer(std::vector<Tensor> parameters, std::function<void()> step)
      : parameters_(std::move(parameters)), step_(std::move(step)) {}

  std::string describe() const override { return "an optimiser"; }
  std::string_view wire_name() const override { return "rpc.optimizer"; }
  Value to_wire() const override { throw TypeError("an optimiser cannot be sent"); }

  void step(const Gradients& gradients) const {
    std::unordered_map<const TensorImpl*, Tensor> by_leaf;
    for (const auto& [leaf, gradient] : gradients) {
      by_leaf[leaf.impl().get()] = gradient;
    }
    // The optimisers of several trainers may share parameters, and so their `grad`.
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    std::vector<Tensor> before;
    const auto restore = [&] {
      for (std::size_t i = before.size(); i-- > 0;) {
        parameters_[i].set_grad(before[i]);
      }
    };
    try {
      for (const Tensor& parameter : parameters_) {
        before.push_back(parameter.grad());
        parameter.set_grad(by_leaf[parameter.impl().get()]);
      }
      step_();
    } catch (...) {
      restore();
      throw;
    }
    restore();
  }

 private:
  std::vector<Tensor> parameters_;
  std::function<void()> step_;
};

Value take_step(const Call& call) {
  const Value held = RRef(call.args.at(0)).local_value();
  const auto* optimizer = held.object_if<LocalOptimizer>();
  if (optimizer == nullptr) {
    throw TypeError("expected an optimiser, not " + held.describe());
  }
  optimizer->step(get_gradients(call.worker, call.args.at(1).as_int()));
  return {};
}

}  // namespace

void register_optimizer(const std::string& name, OptimizerMaker maker) {
  register_function(kStep, take_step);
  register_function(name, [maker = std::move(maker)](Call call) -> Value {
    const Value references = call.args.at(0);
    call.args.erase(call.args.begin());
    std::vector<Tensor> parameters;
    for (const Value& reference : references.items()) {
      parameters.push_back(lowered(RRef(reference).local_value()).as_tensor());
    }
    return call.worker.keep(std::make_shared<LocalOptimizer>(parameters, maker(parameters, call)));
  });
}

DistributedOptimizer::DistributedOptimizer(Worker worker, const std::string& name,
                                           const std::vector<RRef>& parameters, const List& args,
                                           const Dict& kwargs)
    : worker_(std::move(worker)) {
  if (parameters.empty()) {
    throw std::invalid_argument("a DistributedOptimizer needs at least one parameter");
  }
  std::map<std::string, List> by_owner;
  for (const RRef& parameter : parameters) {
    by_owner[parameter.owner().name].push_back(parameter);
  }
  std::vector<Future<Value>> made;
  for (const auto& [owner, own] : by_owner) {
    List all = args;
    all.emplace(all.begin(), own);
    made.push_back(worker_.rpc_async(owner, name, std::move(all), {.kwargs = kwargs}));
  }
  when_all(made).wait();
  for (const Future<Value>& each : made) {
    optimizers_.emplace_back(each.value());
  }
}

void DistributedOptimizer::step(std::int64_t context) const {
  // In the context, so that an owner which the pass never reached has it too.
  const AmbientScope inside({worker_.core()->passes.context_of(context), ambient().depth});
  std::vector<Future<Value>> steps;
  steps.reserve(optimizers_.size());
  for (const RRef& optimizer : optimizers_) {
    steps.push_back(worker_.rpc_async(optimizer.owner().name, kStep, {optimizer, context}));
  }
  when_all(steps).wait();
}

}  // namespace hr::distributed::rpc
