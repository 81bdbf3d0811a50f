/// Whether a graph is well-formed. It may come from a damaged file, so nothing is taken on trust.
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/graph/evaluate.h"
#include "tensor_engine/graph/graph.h"

namespace hr::graph {
namespace {

using dispatch::Type;

void require(bool condition, std::string_view problem) {
  if (!condition) {
    throw std::invalid_argument(std::string(problem));
  }
}

void check_dtype(DType dtype) {
  require(static_cast<int>(dtype) < kDTypeCount, "it has an unknown dtype");
}

void check_device(Device device) {
  require((device.is_cpu() || device.is_cuda()) && device.index >= -1, "it has an unknown device");
}

void check_term(const Term& term, int depth) {
  require(depth <= kMaxDepth, "an argument is nested too deeply");
  require(term.get_if<Tensor>() == nullptr, "a tensor among its arguments needs a node of its own");
  require(term.get_if<std::shared_ptr<const Opaque>>() == nullptr,
          "an argument is an object that only Python knows");
  if (const auto* dtype = term.get_if<DType>()) {
    check_dtype(*dtype);
  } else if (const auto* device = term.get_if<Device>()) {
    check_device(*device);
  } else if (const auto* format = term.get_if<MemoryFormat>()) {
    require(*format <= MemoryFormat::channels_last_3d, "it has an unknown memory format");
  } else if (const auto* options = term.get_if<TensorOptions>()) {
    check_dtype(options->dtype.value_or(DType()));
    check_device(options->device.value_or(Device()));
  } else if (const Node* node = term.node()) {
    require(node->kind != Kind::builtin || node->builtin < Builtin::expect_length,
            "it uses a node that has no value");
  } else if (const auto* group = term.get_if<Group>()) {
    require(group->kind <= Group::Kind::dict, "an argument is no list, tuple or dict");
    require(group->kind != Group::Kind::dict || group->items.size() % 2 == 0,
            "a key of a dict has no value");
    for (const Term& item : group->items) {
      check_term(item, depth + 1);
    }
  }
}

void check_signature(const Signature& signature, int depth) {
  using Form = Signature::Kind;
  require(depth <= kMaxDepth, "its type is nested too deeply");
  const std::size_t parts = signature.kind == Form::tuple      ? signature.parts.size()
                            : signature.kind == Form::dict     ? 2
                            : signature.kind >= Form::optional ? 1
                                                               : 0;
  require(signature.kind <= Form::dict && signature.parts.size() == parts, "its type is malformed");
  for (const Signature& part : signature.parts) {
    check_signature(part, depth + 1);
  }
}

/// What can be told of a node's value without running it.
enum class Yield : std::uint8_t { unknown, tensor, number, group };

Yield yield_of(const Node& node) {
  switch (node.kind) {
    case Kind::input:
      return node.signature.kind == Signature::Kind::tensor ? Yield::tensor : Yield::unknown;
    case Kind::builtin:
      return node.builtin == Builtin::item ? Yield::unknown : Yield::number;
    case Kind::call:
      return node.in_place || node.op->returns == dispatch::Returns::tensor ? Yield::tensor
             : node.op->returns == dispatch::Returns::boolean               ? Yield::unknown
                                                                            : Yield::group;
    default:
      return Yield::tensor;
  }
}

/// What is only known when the graph runs is checked then.
void check_argument(const dispatch::Parameter& parameter, const Term& argument) {
  static const Term kTensor = number_tensor(1);
  const bool wants_tensors = parameter.type == Type::tensor || parameter.type == Type::tensors;
  if (const Node* node = argument.node();
      node != nullptr && (yield_of(*node) == Yield::unknown ||
                          (yield_of(*node) == Yield::group && parameter.type == Type::tensors))) {
    return;
  }
  argument_of(parameter, map_nodes(argument, [&](const Node& node) {
                const Yield yield = yield_of(node);
                return yield == Yield::group                     ? Term::tuple({})
                       : wants_tensors && yield != Yield::number ? kTensor
                                                                 : Term(1);
              }));
}

void check_call(const Node& node) {
  require(node.op != nullptr, "it has no operator");
  const dispatch::Op& op = *node.op;
  require(node.in_place ? op.in_place : op.functional, op.name + " does not have this form");
  require(node.arguments().size() == op.parameters.size(),
          fmt::format("{} takes {} arguments, not {}", op.name, op.parameters.size(),
                      node.arguments().size()));
  require(!node.in_place || node.arguments()[0].node() != nullptr, "it writes to no node");
  for (std::size_t i = 0; i < op.parameters.size(); ++i) {
    check_argument(op.parameters[i], node.arguments()[i]);
  }
}

/// `value` with a stand-in for each node. Null if the type of one is not known.
std::optional<Term> outline_of(const Term& value) {
  static const Term kTensor = number_tensor(1);
  bool known = true;
  Term outline = map_nodes(value, [&](const Node& node) {
    known = known && yield_of(node) == Yield::tensor;
    return kTensor;
  });
  return known ? std::optional(std::move(outline)) : std::nullopt;
}

void check_node(const Node& node) {
  require(node.kind <= Kind::output,
          "only Python can run it. Trace the module with headrace.jit.trace, which leaves only "
          "operators");
  require(node.keywords().empty(), "it has keywords");
  check_signature(node.signature, 0);
  if (node.example) {
    check_dtype(node.example->dtype);
    element_count(node.example->shape);
  }
  for (const Term& argument : node.arguments()) {
    check_term(argument, 0);
  }
  const std::size_t count = node.arguments().size();
  switch (node.kind) {
    case Kind::input:
      require(count <= 1 && node.inputs().empty(), "its default is not one constant");
      if (count == 1) {
        node.signature.check(node.arguments()[0], "its default");
      }
      break;
    case Kind::call:
      check_call(node);
      break;
    case Kind::builtin:
      require(static_cast<int>(node.builtin) < kBuiltinCount, "it is an unknown builtin");
      require(count == 2, "a builtin takes 2 arguments");
      // Groups of groups could double in size with each node.
      require(node.arguments()[0].get_if<Group>() == nullptr, "a builtin cannot take a group");
      break;
    case Kind::output:
      require(count == 1, "an output takes 1 argument");
      if (const std::optional<Term> outline = outline_of(node.arguments()[0])) {
        node.signature.check(*outline, "the result");
      }
      break;
    default:
      require(node.tensor.defined() && count == 0, "it must have a tensor and no arguments");
      require(node.kind == Kind::constant || !node.target.empty(), "its tensor has no name");
  }
}

}  // namespace

void Graph::lint() const {
  std::unordered_set<const Node*> made;
  for (const Node* node : nodes()) {
    if (node->previous() != nullptr && node->previous()->kind == Kind::output) {
      throw Error(fmt::format("%{} comes after the output", node->name()));
    }
    for (const Node* input : node->inputs()) {
      if (!made.contains(input)) {
        throw Error(fmt::format("%{} uses %{} before it is made", node->name(), input->name()));
      }
    }
    made.insert(node);
  }
}

void Graph::check() const {
  lint();
  output();
  std::unordered_set<std::string_view> keywords;
  for (const Node* node : nodes()) {
    try {
      check_node(*node);
      require(
          node->kind != Kind::input || node->target.empty() || keywords.insert(node->target).second,
          "another input has its keyword");
    } catch (const std::invalid_argument& error) {
      throw Error(fmt::format("the node %{} cannot run: {}", node->name(), error.what()));
    }
  }
}

}  // namespace hr::graph
