#include "tensor_engine/graph/tracer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/api/index.h"
#include "tensor_engine/graph/tensors.h"

namespace hr::graph {
namespace {

thread_local Tracer* tracer_of_thread = nullptr;

/// The operators of ops/steps read and write `grad`, which is no argument of theirs.
bool is_training_step(const dispatch::Op& op) {
  return op.name.starts_with('_') && (op.find("params") == 0 || op.find("grads") == 0);
}

Tensor unobserved_view(const Tensor& tensor) {
  const dispatch::Scoped<dispatch::Observer*> paused(dispatch::modes().observer, nullptr);
  return tensor.is_sparse() ? tensor : get_item(tensor, {});
}

const std::byte* memory_of(const Tensor& tensor) {
  return tensor.storage()->data();
}

bool has_fixed_shape(const dispatch::Op& op, const std::vector<Term>& arguments) {
  const int number = std::max(op.find("size"), op.find("shape"));
  const Group* sizes = number >= 0 ? arguments[number].get_if<Group>() : nullptr;
  return sizes != nullptr && !sizes->items.empty();
}

}  // namespace

Tracer::Tracer() {
  if (dispatch::modes().observer != nullptr) {
    throw Error("a trace cannot begin while this thread is being traced or profiled");
  }
  dispatch::modes().observer = this;
  tracer_of_thread = this;
}

Tracer::~Tracer() {
  stop();
}

void Tracer::stop() {
  if (tracer_of_thread == this) {
    dispatch::modes().observer = nullptr;
    tracer_of_thread = nullptr;
  }
}

Tracer* Tracer::current() {
  Tracer* tracer = tracer_of_thread;
  return tracer != nullptr && tracer->depth_ == 0 && dispatch::modes().observer == tracer ? tracer
                                                                                          : nullptr;
}

Term Tracer::add_input(std::string keyword, const Term& example, const NumberMaker& number) {
  Node* node = graph_.add_input(std::move(keyword), Signature::of(example));
  varying_.insert(node);
  return unpack(node, example, number);
}

Term Tracer::unpack(Node* node, const Term& example, const NumberMaker& number) {
  if (const auto* given = example.get_if<Tensor>()) {
    Tensor tensor = known_.contains(given->impl().get()) ? unobserved_view(*given) : *given;
    bind(tensor, node);
    return tensor;
  }
  if (const auto* group = example.get_if<Group>()) {
    add_builtin(Builtin::expect_length, node, length_of(*group));
    Group given = *group;
    const bool keyed = group->kind == Group::Kind::dict;
    for (std::size_t i = keyed ? 1 : 0; i < given.items.size(); i += keyed ? 2 : 1) {
      Node* item = add_builtin(Builtin::item, node, keyed ? given.items[i - 1] : Term(i));
      given.items[i] = unpack(item, group->items[i], number);
    }
    return given;
  }
  if (number &&
      (example.get_if<std::int64_t>() != nullptr || example.get_if<double>() != nullptr)) {
    return number(*node, example);
  }
  add_builtin(Builtin::expect_equal, node, example);
  return example;
}

void Tracer::add_state(Kind kind, std::string name, const Tensor& tensor) {
  if (known_.try_emplace(tensor.impl().get(), Known{tensor.impl(), nullptr, kind, std::move(name)})
          .second) {
    bind(tensor, nullptr);
  }
}

void Tracer::enter(std::string path, std::string type) {
  modules_.emplace_back(std::move(path), std::move(type));
}

void Tracer::leave() {
  if (!modules_.empty()) {
    modules_.pop_back();
  }
}

Node* Tracer::add(Step step, std::vector<Term> arguments) {
  if (!modules_.empty()) {
    std::tie(step.module_path, step.module_type) = modules_.back();
  }
  Node* node = graph_.add(std::move(step), std::move(arguments));
  if (node->is_random() ||
      std::ranges::any_of(node->inputs(), [&](Node* input) { return varying_.contains(input); })) {
    varying_.insert(node);
  }
  return node;
}

Node* Tracer::add_builtin(Builtin builtin, Term a, Term b) {
  return add({.kind = Kind::builtin, .builtin = builtin}, {std::move(a), std::move(b)});
}

void Tracer::bind(const Tensor& tensor, Node* node) {
  Known& known = known_[tensor.impl().get()];
  known.impl = tensor.impl();
  known.node = node;
  if (node != nullptr) {
    node->example = {tensor.dtype(), tensor.shape()};
  }
  if (tensor.numel() > 0) {
    std::vector<Place>& places = places_[memory_of(tensor)];
    if (!places.empty() && places.back().storage.expired()) {
      std::erase_if(places, [](const Place& place) { return place.storage.expired(); });
    }
    places.push_back({tensor.storage(), tensor.impl(), tensor.dtype(), tensor.shape(),
                      tensor.strides(), tensor.storage_offset(), node});
  }
}

Node* Tracer::find(const Tensor& tensor) {
  const auto found = known_.find(tensor.impl().get());
  if (found == known_.end()) {
    return find_alias(tensor);
  }
  if (Known& known = found->second; known.node == nullptr) {
    bind(tensor, graph_.add({.kind = known.kind, .target = known.name, .tensor = tensor}));
  }
  return found->second.node;
}

Node* Tracer::find_alias(const Tensor& tensor) {
  const auto found = places_.find(memory_of(tensor));
  if (found == places_.end()) {
    return nullptr;
  }
  bool overlaps = false;
  for (std::size_t i = found->second.size(); i-- > 0;) {
    const Place place = found->second[i];
    const Tensor original(place.impl.lock());
    if (place.storage.expired() || (place.node == nullptr && !original.defined())) {
      continue;
    }
    overlaps = overlaps || varying_.contains(place.node);
    if (place.dtype == tensor.dtype() && place.shape == tensor.shape() &&
        place.strides == tensor.strides() && place.offset == tensor.storage_offset()) {
      static const dispatch::Op& detach = dispatch::find_operator("detach");
      Node* source = place.node != nullptr ? place.node : find(original);
      Node* node = tensor.requires_grad() ? source : add({.op = &detach}, {source});
      bind(tensor, node);
      return node;
    }
  }
  if (overlaps) {
    warnings_.emplace_back(
        "a tensor shares memory with a traced one, but no operator made it, so it is a constant");
  }
  return nullptr;
}

Node* Tracer::node_of(const Tensor& tensor) {
  Node* node = find(tensor);
  if (node == nullptr) {
    node = graph_.add_constant(tensor);
    bind(tensor, node);
  }
  return node;
}

bool Tracer::varies(const Tensor& tensor) {
  return varying_.contains(find(tensor));
}

bool Tracer::follows(const Tensor& tensor) {
  const Node* node = find(tensor);
  return node != nullptr && node->kind != Kind::constant;
}

Term Tracer::nodes_for(const Term& term) {
  return map_tensors(term, "", [&](const Tensor& tensor, auto&) { return node_of(tensor); });
}

void Tracer::announce(const dispatch::Op& op, StandIns stand_ins) {
  announced_.emplace_back(&op, std::move(stand_ins));
}

void Tracer::announce_out(std::span<const Tensor> outs) {
  for (const Tensor& out : outs) {
    node_of(out);
  }
  writes_out_ = true;
}

void Tracer::forget_announced() {
  announced_.clear();
  writes_out_ = false;
}

void Tracer::begin(std::string_view name, const dispatch::Op* op, dispatch::Arguments arguments) {
  if (depth_ > 0) {
    ++depth_;
    return;
  }
  if (op == nullptr) {
    ranges_.emplace_back(name, is_grad_enabled());
    return;
  }
  Call call{{.op = op, .in_place = name != op->name}, {}, {}, std::uncaught_exceptions()};
  call.step.no_grad = began_with_grad_ && !is_grad_enabled();
  // A function with its own backward turns gradients off around its forward.
  if (call.step.no_grad && !ranges_.empty() && ranges_.back().second) {
    call.step.no_grad = false;
    warnings_.push_back(fmt::format(
        "the graph has the operators of {}, but not a backward of its own: gradients may differ",
        quote(ranges_.back().first)));
  }
  for (std::size_t i = 0; i < op->parameters.size(); ++i) {
    call.arguments.push_back(nodes_for(term_of(op->parameters[i].type, arguments[i])));
  }
  if (!announced_.empty() && announced_.front().first == op) {
    for (const auto& [parameter, term] : announced_.front().second) {
      // Tensors stay as they came, since autocast may have converted them.
      if (call.arguments.at(parameter).node() == nullptr &&
          op->parameters[parameter].type != dispatch::Type::tensors) {
        call.arguments[parameter] = nodes_for(term);
      }
    }
    announced_.pop_front();
  } else if (has_fixed_shape(*op, call.arguments)) {
    warnings_.emplace_back(
        "native code, such as a distribution or a backward pass, worked with this example's "
        "shapes, which are constants in the graph");
  }
  dispatch::for_each_tensor(*op, arguments, [&](int /*parameter*/, const Tensor& tensor) {
    call.tensors.push_back(tensor);
  });
  call_ = std::move(call);
  depth_ = 1;
}

void Tracer::end(std::span<const Tensor> results) noexcept {
  if (depth_ == 0) {
    ranges_.pop_back();
  } else if (--depth_ == 0) {
    try {
      Call call = std::exchange(call_, {});
      if (std::uncaught_exceptions() == call.exceptions) {
        record(call, results);
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
}

void Tracer::record(const Call& call, std::span<const Tensor> results) {
  displaced_ = nullptr;
  const dispatch::Op& op = *call.step.op;
  if (is_training_step(op)) {
    throw Error(fmt::format(
        "{} works on gradients, which a graph does not hold. Trace the model, and call the "
        "optimizer outside the trace.",
        op.name));
  }
  Node* node = add(call.step, call.arguments);
  if (const std::vector<Node*> written = node->written();
      !written.empty() && written[0] == call.arguments[0].node()) {
    note_write(*node, call.tensors[0]);
  }
  if (call.step.in_place || op.returns == dispatch::Returns::tensor) {
    record_result(node, results.empty() ? Tensor() : results[0], call);
  } else if (op.returns != dispatch::Returns::boolean) {
    // How many pieces there are may depend on a size.
    if (op.returns == dispatch::Returns::tensors && op.returns_view) {
      add_builtin(Builtin::expect_length, node, results.size());
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      record_result(add_builtin(Builtin::item, node, i), results[i], call);
    }
    displaced_ = nullptr;
  }
}

void Tracer::note_write(const Node& writer, const Tensor& target) {
  const auto found = places_.find(memory_of(target));
  if (target.numel() == 0 || found == places_.end()) {
    return;
  }
  for (const Place& place : found->second) {
    if (place.node == nullptr || place.storage.expired()) {
      continue;
    }
    if (place.node->kind == Kind::constant) {
      warnings_.push_back(
          writer.op->name +
          " writes to a tensor that is no input, parameter or buffer, and that no operator made. "
          "Each run of the graph will find it as the last run left it");
    }
    if (varying_.contains(&writer)) {
      varying_.insert(place.node);
    }
  }
}

void Tracer::record_result(Node* node, const Tensor& result, const Call& call) {
  if (!result.defined()) {
    return;
  }
  const auto before = known_.find(result.impl().get());
  if (before != known_.end() && node->written().empty()) {
    const auto is_result = [&](const Tensor& tensor) { return tensor.is_same(result); };
    const dispatch::Op& op = *call.step.op;
    if (!writes_out_ && (op.kind == dispatch::Kind::composite || op.returns_view) &&
        std::ranges::any_of(call.tensors, is_result)) {
      displaced_ = before->second.node;
    } else if (op.has_out_form()) {
      // No operator gives back another tensor, unless it was told to write there.
      node->example = {result.dtype(), result.shape()};
      node = copy_into(result, node);
      note_write(*node, result);
    }
  }
  bind(result, node);
}

Node* Tracer::copy_into(const Tensor& target, Node* value) {
  static const dispatch::Op& resize = dispatch::find_operator("resize");
  static const dispatch::Op& copy = dispatch::find_operator("copy");
  const bool no_grad = began_with_grad_ && !is_grad_enabled();
  Node* node = node_of(target);
  if (node->example && node->example->shape != target.shape()) {
    std::vector<Term> sizes(target.shape().size());
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      sizes[dim] = add_builtin(Builtin::size, value, dim);
    }
    node = add({.op = &resize, .in_place = true, .no_grad = no_grad},
               {node, Term::list(std::move(sizes)), Term()});
  }
  return add({.op = &copy, .in_place = true, .no_grad = no_grad}, {node, value, false});
}

Tensor Tracer::told_apart(const Tensor& result) {
  Node* displaced = std::exchange(displaced_, nullptr);
  if (displaced == nullptr || result.is_sparse()) {
    return result;
  }
  Tensor view = unobserved_view(result);
  bind(view, node_of(result));
  bind(result, displaced);
  return view;
}

Graph Tracer::finish(const Term& result, Signature signature) {
  stop();
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  graph_.add_output(nodes_for(result), std::move(signature));
  // Sizes that were only looked at go. What the program computed stays, for a pass to judge.
  graph_.erase_dead_nodes(
      [](const Node& node) { return node.kind == Kind::call || node.has_effect(); });
  return graph_;
}

}  // namespace hr::graph
