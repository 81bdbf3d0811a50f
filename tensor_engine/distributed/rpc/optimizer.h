/// One optimiser for parameters that several workers own.
///
///   rpc::register_optimizer("sgd", [](std::vector<Tensor> parameters, const rpc::Call& call) {
///     const optim::SGDOptions options{.lr = call.args.at(0).as_double()};
///     auto sgd = std::make_shared<optim::SGD>(std::move(parameters), options);
///     return [sgd] { sgd->step(); };
///   });
///   const rpc::DistributedOptimizer optimizer(agent, "sgd", references, {0.1});
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tensor_engine/distributed/rpc/rpc.h"

namespace hr::distributed::rpc {

/// Makes an optimiser on the owner of `parameters`, and gives the function that takes its step.
/// `call` has the arguments of the DistributedOptimizer.
using OptimizerMaker =
    std::function<std::function<void()>(std::vector<Tensor> parameters, const Call& call)>;

/// It takes `name` among the registered functions.
void register_optimizer(const std::string& name, OptimizerMaker maker);

/// A handle on an optimiser at each owner of `parameters`.
class DistributedOptimizer {
 public:
  /// Has each owner make the optimiser that it registered as `name`, and throws what that threw.
  DistributedOptimizer(Worker worker, const std::string& name, const std::vector<RRef>& parameters,
                       const List& args = {}, const Dict& kwargs = {});

  /// Each owner steps with the gradients that `context` has there, one step at a time. A parameter
  /// without one does not move, and each keeps the `grad` that it had.
  void step(std::int64_t context) const;

 private:
  Worker worker_;
  std::vector<RRef> optimizers_;
};

}  // namespace hr::distributed::rpc
