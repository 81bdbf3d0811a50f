#include "tensor_engine/graph/trace.h"

#include <cxxabi.h>

#include <cstdlib>
#include <typeinfo>

#include "tensor_engine/graph/tracer.h"
#include "tensor_engine/nn/module.h"

namespace hr::graph {
namespace {

/// Without its namespaces and template arguments.
std::string class_of(const nn::Module& module) {
  const char* mangled = typeid(module).name();
  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  std::string name = full ? full.get() : mangled;
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

/// Tells a tracer which module is running, until the end of the scope.
class Watching {
 public:
  Watching(nn::Module& root, Tracer& tracer) {
    for (const auto& [path, module] : root.named_modules()) {
      hooks_.push_back(module->register_forward_pre_hook(
          [&tracer, path = path, type = class_of(*module)](nn::Tensors& /*inputs*/) {
            tracer.enter(path, type);
          }));
      hooks_.push_back(module->register_forward_hook(
          [&tracer](const nn::Tensors& /*inputs*/, nn::Tensors& /*outputs*/) { tracer.leave(); }));
    }
  }
  Watching(const Watching&) = delete;
  Watching& operator=(const Watching&) = delete;
  ~Watching() {
    for (const nn::HookHandle& hook : hooks_) {
      hook.remove();
    }
  }

 private:
  std::vector<nn::HookHandle> hooks_;
};

}  // namespace

Graph trace(const std::function<Term(std::span<const Term>)>& function,
            std::span<const Term> examples) {
  Tracer tracer;
  std::vector<Term> inputs;
  for (const Term& example : examples) {
    inputs.push_back(tracer.add_input("input" + std::to_string(inputs.size()), example));
  }
  const Term result = function(inputs);
  return tracer.finish(result, Signature::of(result));
}

Graph trace(nn::Module& module, const Tensor& example) {
  Tracer tracer;
  for (const auto& [name, tensor] : module.named_parameters()) {
    tracer.add_state(Kind::parameter, name, tensor);
  }
  for (const auto& [name, tensor] : module.named_buffers()) {
    tracer.add_state(Kind::buffer, name, tensor);
  }
  const Watching watching(module, tracer);
  const Term result = module(tracer.add_input("input", example).tensor());
  return tracer.finish(result, Signature::of(result));
}

}  // namespace hr::graph
